<script setup lang="ts">
export type Tone = keyof typeof tones

const { tone = 'plain' } = defineProps<{ tone?: Tone }>()
</script>

<script lang="ts">
const tones = {
  plain: 'bg-sunken text-muted',
  good: 'bg-good-soft text-good',
  warn: 'bg-warn-soft text-warn',
  bad: 'bg-accent-soft text-accent-ink',
}
</script>

<template>
  <span class="inline-flex h-5.5 shrink-0 items-center rounded-full px-2 text-xs font-medium whitespace-nowrap" :class="tones[tone]"><slot /></span>
</template>
