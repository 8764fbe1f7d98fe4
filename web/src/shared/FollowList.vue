<script setup lang="ts" generic="T">
/** A virtual list that follows its end until the reader scrolls up, and holds still when older items are put in front. Replace `items`; do not mutate it. */
import { ArrowDown } from 'lucide-vue-next'
import { Virtualizer } from 'virtua/vue'
import { nextTick, onMounted, onUnmounted, ref, shallowRef, useTemplateRef, watch } from 'vue'
import { useI18n } from 'vue-i18n'
import AppButton from './AppButton.vue'

const NEAR_END_PX = 48
const MOMENTUM_MS = 1000

const props = defineProps<{ items: T[]; keyOf: (item: T) => string | number; label: string }>()
const following = defineModel<boolean>('following', { default: true })
const { t } = useI18n()
const viewport = useTemplateRef<HTMLElement>('viewport')
const content = useTemplateRef<HTMLElement>('content')
const header = useTemplateRef<HTMLElement>('header')
const headerHeight = ref(0)
const shown = shallowRef(props.items)
const shifting = ref(false)
let lastTop = 0
let readerActiveUntil = 0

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
  if (following.value && viewport.value) viewport.value.scrollTop = viewport.value.scrollHeight
}

// The virtualizer scrolls too, so only a scroll that comes with the reader's input lets go of the end.
const nudged = () => (readerActiveUntil = Math.max(readerActiveUntil, performance.now() + MOMENTUM_MS))
const input = {
  wheelPassive: nudged,
  touchmovePassive: nudged,
  keydown: nudged,
  focusin: nudged,
  pointerdown: () => (readerActiveUntil = Infinity), // perhaps dragging the scrollbar
  pointerup: released,
  pointercancel: released,
}

function released() {
  readerActiveUntil = performance.now() + MOMENTUM_MS
}

function onScroll() {
  const { scrollTop, scrollHeight, clientHeight } = viewport.value!
  if (scrollHeight - scrollTop - clientHeight < NEAR_END_PX) following.value = true
  else if (performance.now() < readerActiveUntil && scrollTop < lastTop) following.value = false
  else follow()
  lastTop = viewport.value!.scrollTop
}

const sizes = new ResizeObserver(follow)
onMounted(() => [viewport, content].forEach((element) => sizes.observe(element.value!)))
onUnmounted(() => sizes.disconnect())
watch(following, follow, { flush: 'post' })
</script>

<template>
  <div class="relative min-h-0">
    <div ref="viewport" role="region" tabindex="0" :aria-label="label" class="h-full overflow-x-hidden overflow-y-auto -outline-offset-2 [overflow-anchor:none]" v-on="input" @scroll="onScroll">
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
