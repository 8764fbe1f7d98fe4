<script setup lang="ts">
import { computed } from 'vue'
import { day } from '../../format'
import { t } from '../../text'

const DAY_MS = 86_400_000
const props = defineProps<{ since: string; days: number; amounts: Map<string, number>; cap?: number; show: (value: number) => string }>()

const dates = computed(() => Array.from({ length: props.days }, (_, at) => new Date(Date.parse(props.since) + at * DAY_MS).toISOString().slice(0, 10)))
const peak = computed(() => Math.max(...props.amounts.values()) || 1)
/** A cap far above every bar would flatten them all. */
const capShown = computed(() => !!props.cap && props.cap <= peak.value * 5)
const top = computed(() => Math.max(peak.value, capShown.value ? props.cap! : 0))
const describe = (date: string) => `${day(date)}: ${props.show(props.amounts.get(date) ?? 0)}`
</script>

<template>
  <div class="grid grid-cols-[auto_1fr] gap-x-3 text-xs text-muted tabular-nums">
    <div class="-my-2 flex flex-col justify-between text-right" aria-hidden="true"><span v-for="part in [1, 0.5, 0]" :key="part">{{ show(top * part) }}</span></div>
    <div role="img" :aria-label="[...amounts.keys()].map(describe).join('; ')" class="relative flex h-44 min-w-0 border-y">
      <div class="absolute inset-x-0 top-1/2 border-t" />
      <div v-for="date in dates" :key="date" :title="describe(date)" class="relative flex flex-1 items-end justify-center hover:bg-ink/5">
        <div v-if="amounts.get(date)" class="min-h-0.5 w-[70%] rounded-t-sm bg-accent" :style="{ height: `${(100 * amounts.get(date)!) / top}%` }" />
      </div>
      <div v-if="capShown" class="pointer-events-none absolute inset-x-0 border-t border-dashed border-warn pl-1 text-warn" :style="{ top: `${100 - (100 * cap!) / top}%` }">{{ t('usage.cap') }}</div>
    </div>
    <div class="col-start-2 mt-1.5 flex justify-between"><span v-for="at in [0, days >> 1, days - 1]" :key="at">{{ day(dates[at]!) }}</span></div>
  </div>
</template>
