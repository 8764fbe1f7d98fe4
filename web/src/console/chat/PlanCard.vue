<script setup lang="ts">
import { Circle, CircleCheck, CircleDot } from 'lucide-vue-next'
import type { Shapes } from '../api'
import { t } from '../text'

const ICONS = { todo: Circle, doing: CircleDot, done: CircleCheck }

defineProps<{ steps: Shapes['PlanStep'][]; running: boolean }>()
</script>

<template>
  <div class="card my-2 px-4 py-3 text-sm">
    <p class="hint mb-1 flex justify-between font-medium">
      {{ t('plan.title') }}<span class="tabular-nums">{{ steps.filter((step) => step.status === 'done').length }} / {{ steps.length }}</span>
    </p>
    <ol>
      <li v-for="(step, at) in steps" :key="at" class="flex gap-2.5 py-0.5" :class="step.status === 'doing' ? 'font-medium' : 'text-muted'">
        <component :is="ICONS[step.status]" :size="15" class="mt-1 shrink-0" :class="{ 'text-good': step.status === 'done', 'text-accent-ink': step.status === 'doing', 'animate-pulse': running && step.status === 'doing' }" />
        <span class="sr-only">{{ t(`plan.${step.status}`) }}</span>{{ step.text }}
      </li>
    </ol>
  </div>
</template>
