<script setup lang="ts">
import { computed } from 'vue'
import { t } from '../text'
import MeterBar from '../ui/MeterBar.vue'
import type { Draft } from './draft'

const { draft } = defineProps<{ draft?: Draft }>()
const label = computed(() => {
  const call = draft?.calls.at(-1)
  return call ? t('turn.preparing', { tool: call.tool }) : (draft?.progress?.label ?? (draft?.text ? '' : t('turn.thinking')))
})
</script>

<template>
  <div class="hint mt-1">
    <p class="flex min-h-8 items-center gap-2.5"><span class="ml-0.5 size-2.5 shrink-0 animate-pulse rounded-full bg-accent" />{{ label }}</p>
    <MeterBar v-if="draft?.progress?.total" :value="draft.progress.done" :max="draft.progress.total" :label class="max-w-xs" />
  </div>
</template>
