<script setup lang="ts" generic="T">
/** A virtual list that follows its end until the reader scrolls up, and holds still when older items are put in front. Replace `items`; do not mutate it. */
import { ArrowDown } from 'lucide-vue-next'
import { Virtualizer } from 'virtua/vue'
import { nextTick, onMounted, onUnmounted, ref, shallowRef, useTemplateRef, watch } from 'vue'
import { useI18n } from 'vue-i18n'
import AppButton from './AppButton.vue'

const NEAR_END_PX = 48

const props = defineProps<{ items: T[]; keyOf: (item: T) => string | number; label: string }>()
const following = defineModel<boolean>('following', { default: true })
const { t } = useI18n()
const viewport = useTemplateRef<HTMLElement>('viewport')
const content = useTemplateRef<HTMLElement>('content')
const header = useTemplateRef<HTMLElement>('header')
const headerHeight = ref(0)
const shown = shallowRef(props.items)
const shifting = ref(false)
let last = { scrollTop: 0, scrollHeight: 0 }

// The virtualizer takes a change at one end at a time: first the front, keeping the distance from the end, then the back.
watch(
  () => props.items,
  async (items) => {
    const [before, { keyOf }] = [shown.value, props]
    const end = before.length ? items.findLastIndex((item) => keyOf(item) === keyOf(before.at(-1)!)) + 1 : 0
    if (end && end !== before.length) {
      shifting.value = true
      shown.value = items.slice(0, end)
      await nextTick()
    }
    shifting.value = false
    shown.value = props.items
  },
)

function follow() {
  headerHeight.value = header.value?.offsetHeight ?? 0
  if (!following.value || !viewport.value) return
  viewport.value.scrollTop = viewport.value.scrollHeight
  last = { scrollTop: viewport.value.scrollTop, scrollHeight: viewport.value.scrollHeight }
}

function onScroll() {
  const { scrollTop, scrollHeight, clientHeight } = viewport.value!
  if (scrollHeight - scrollTop - clientHeight < NEAR_END_PX) following.value = true
  // When the height has changed too, it was the virtualizer that scrolled, not the reader.
  else if (scrollTop < last.scrollTop && scrollHeight === last.scrollHeight) following.value = false
  last = { scrollTop, scrollHeight }
}

const sizes = new ResizeObserver(follow)
onMounted(() => [viewport, content].forEach((element) => sizes.observe(element.value!)))
onUnmounted(() => sizes.disconnect())
watch(following, follow, { flush: 'post' })
</script>

<template>
  <div class="relative min-h-0">
    <div ref="viewport" role="region" tabindex="0" :aria-label="label" class="h-full overflow-x-hidden overflow-y-auto -outline-offset-2 [overflow-anchor:none]" @scroll="onScroll">
      <div ref="content">
        <div ref="header"><slot name="header" /></div>
        <Virtualizer v-if="viewport" v-slot="{ item }" :data="shown" :shift="shifting" :scroll-ref="viewport" :start-margin="headerHeight">
          <div :key="keyOf(item)"><slot :item /></div>
        </Virtualizer>
        <slot name="footer" />
      </div>
    </div>
    <AppButton v-if="!following" :icon="ArrowDown" :label="t('shared.jump')" class="absolute bottom-3 left-1/2 -translate-x-1/2 shadow-md" @click="following = true" />
  </div>
</template>
