<script setup lang="ts">
import type { Shapes } from '../api'
import { t } from '../text'
import StatusBadge from './StatusBadge.vue'

const MAX_LINES = 2000
const looks: Record<string, string> = { '+': 'bg-good-soft text-good', '-': 'bg-accent-soft text-accent-ink', '@': 'text-muted' }

defineProps<{ files: Shapes['FileChange'][] }>()

/** From its first hunk: the header only repeats the file's name. */
const lines = (diff: string) => diff.slice(Math.max(0, diff.search(/^@@/m))).trimEnd().split('\n')
</script>

<template>
  <div class="space-y-3">
    <div v-for="file in files" :key="file.path" class="overflow-hidden rounded-xl border">
      <p class="flex items-center justify-between gap-2 border-b bg-page px-3 py-1.5 font-mono text-[12.5px] wrap-anywhere">
        {{ file.path }}<StatusBadge class="font-sans">{{ t(`diff.${file.change}`) }}</StatusBadge>
      </p>
      <div v-if="file.diff" class="py-1 font-mono text-[12.5px] leading-relaxed">
        <div v-for="(line, at) in lines(file.diff).slice(0, MAX_LINES)" :key="at" class="px-3 wrap-anywhere whitespace-pre-wrap" :class="looks[line.charAt(0)]">{{ line }}</div>
        <p v-if="lines(file.diff).length > MAX_LINES" class="hint px-3">{{ t('diff.cut', { n: MAX_LINES }) }}</p>
      </div>
      <p v-else class="hint px-3 py-2">{{ t('diff.none') }}</p>
    </div>
  </div>
</template>
