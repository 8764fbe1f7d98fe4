<script setup lang="ts">
import { Ban, Check, CircleHelp, Clock, LoaderCircle, Minus, X } from 'lucide-vue-next'
import { t } from '../text'

const MARKS = {
  waiting: [Clock, ''],
  running: [LoaderCircle, 'animate-spin'],
  ok: [Check, 'text-good'],
  error: [X, 'text-accent-ink'],
  refused: [Ban, 'text-warn'],
  skipped: [Minus, ''],
  unknown: [CircleHelp, 'text-warn'],
} as const

defineProps<{ status: 'waiting' | 'running' | 'ok' | 'error' | 'refused' | 'skipped' | 'unknown' }>()
</script>

<template>
  <span role="img" :aria-label="t(`call.${status}`)" :title="t(`call.${status}`)" class="shrink-0"><component :is="MARKS[status][0]" :size="14" :class="MARKS[status][1]" /></span>
</template>
