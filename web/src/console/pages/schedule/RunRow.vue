<script setup lang="ts">
import type { Shapes } from '../../api'
import { moment } from '../../format'
import { preview } from '../../markdown/parse'
import { chatPath } from '../../router'
import { t } from '../../text'
import StatusBadge, { type Tone } from '../../ui/StatusBadge.vue'

const TONES: Partial<Record<Shapes['Run']['status'], Tone>> = { done: 'good', failed: 'bad', running: 'warn', checking: 'warn', held: 'warn' }

defineProps<{ run: Shapes['Run']; name: string }>()
</script>

<template>
  <li class="px-4 py-3">
    <p class="flex items-center gap-2 text-sm">
      <RouterLink v-if="run.session" :to="chatPath(run.session)" class="truncate font-medium hover:underline">{{ name }}</RouterLink>
      <span v-else class="truncate font-medium">{{ name }}</span>
      <StatusBadge :tone="TONES[run.status]">{{ t(`schedule.status.${run.status}`) }}</StatusBadge>
      <StatusBadge v-if="run.late" tone="warn">{{ t('schedule.late') }}</StatusBadge>
      <span class="hint ml-auto shrink-0 tabular-nums">{{ moment(run.due_at) }}</span>
    </p>
    <p v-if="run.detail" class="hint line-clamp-2 wrap-anywhere">{{ preview(run.detail) }}</p>
  </li>
</template>
