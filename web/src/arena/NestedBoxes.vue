<script setup lang="ts">
import { computed } from 'vue'
import { useI18n } from 'vue-i18n'
import type { Deed, Prediction } from './protocol'

const { tree, names, level = 0 } = defineProps<{ tree: Prediction | Deed; names: Record<Deed['who'], string>; level?: number }>()
const { t } = useI18n()

const caption = computed(() => {
  const name = names[tree.who]
  if ('that' in tree) return t(tree.negated ? 'tree.doubts' : 'tree.predicts', { name })
  const act = tree.act === 'ask' && !tree.words ? 'question' : tree.act
  return t(tree.negated ? 'tree.wont' : 'tree.will', { name, act: t(`act.${act}`, { words: tree.words ?? '' }) })
})
</script>

<template>
  <span
    v-if="'that' in tree"
    data-box
    class="inline-flex max-w-full flex-wrap items-center rounded-[10px] border border-accent/25 text-xs leading-5"
    :class="level < 10 ? 'bg-accent/5 p-[3px]' : 'p-px'"
  >
    <span class="px-1.5 wrap-anywhere">{{ caption }}</span>
    <NestedBoxes :tree="tree.that" :names :level="level + 1" />
  </span>
  <span v-else class="rounded-[7px] bg-surface px-2 font-semibold wrap-anywhere text-accent-ink">{{ caption }}</span>
</template>
