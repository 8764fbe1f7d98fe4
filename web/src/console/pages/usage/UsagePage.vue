<script setup lang="ts">
import { ChartColumn } from 'lucide-vue-next'
import { computed, ref } from 'vue'
import { api, type Shapes } from '../../api'
import { count, money } from '../../format'
import { useLoad } from '../../load'
import { t } from '../../text'
import ChoiceBar from '../../ui/ChoiceBar.vue'
import EmptyState from '../../ui/EmptyState.vue'
import LoadState from '../../ui/LoadState.vue'
import MeterBar from '../../ui/MeterBar.vue'
import PageShell from '../../ui/PageShell.vue'
import StatCard from '../../ui/StatCard.vue'
import DayChart from './DayChart.vue'

type Row = Shapes['UsageRow']

const SPLITS = ['model', 'person', 'job'] as const
const UNITS = ['cost', 'tokens'] as const

const days = ref(30)
const picked = ref<(typeof UNITS)[number]>()
const usage = useLoad(
  async () => {
    const span = days.value
    const [byDay, ...splits] = await Promise.all((['day', ...SPLITS] as const).map((by) => api('get', '/api/usage', { by, days: span })))
    return { ...byDay!, span, splits: SPLITS.map((by, at) => ({ by, rows: splits[at]!.rows })) }
  },
  { when: days, everyMs: 15_000 },
)

const sum = (rows: Row[], of: (row: Row) => number) => rows.reduce((total, row) => total + of(row), 0)
const tokens = (row: Row) => row.input + row.output
const unit = computed({ get: () => picked.value ?? (usage.data?.rows.some((row) => row.usd) ? 'cost' : 'tokens'), set: (one) => (picked.value = one) })
const amount = (row: Row) => (unit.value === 'cost' ? row.usd : tokens(row))
const show = (value: number) => (unit.value === 'cost' ? money(value) : count(value))
const nameOf = (by: string, { key, name }: Row) => (by === 'person' && key === 'owner' ? t('people.roles.owner') : name || key || t('usage.chats'))
</script>

<template>
  <PageShell :title="t('usage.title')" :about="t('usage.about')">
    <template #actions><ChoiceBar v-model="days" :choices="[7, 30, 90]" :name="(n) => t('usage.days', { n })" /></template>
    <LoadState v-slot="{ data }" :load="usage">
      <div class="grid gap-3 sm:grid-cols-3">
        <StatCard :label="t('usage.today')" :figure="money(data.today.usd)" :note="t('usage.ofCap', { cap: money(data.today.daily_usd) })" :value="data.today.usd" :max="data.today.daily_usd" />
        <StatCard :label="t('usage.unpriced')" :figure="count(data.today.unpriced_tokens)" :note="t('usage.ofCap', { cap: count(data.today.daily_tokens) })" :value="data.today.unpriced_tokens" :max="data.today.daily_tokens" />
        <StatCard :label="t('usage.period', { n: data.span })" :figure="money(sum(data.rows, (row) => row.usd))" :note="t('turn.tokens', { n: count(sum(data.rows, tokens)) })">
          {{ t('usage.cached', { n: Math.round((100 * sum(data.rows, (row) => row.cache_read)) / (sum(data.rows, (row) => row.input) || 1)) }) }}
        </StatCard>
      </div>
      <EmptyState v-if="!data.rows.length" :icon="ChartColumn" :title="t('usage.none')" :text="t('usage.noneText')" class="mt-3" />
      <template v-else>
        <section class="card mt-3 p-4">
          <div class="mb-4 flex items-center justify-between">
            <h2 class="text-sm font-semibold">{{ t('usage.by.day') }}</h2>
            <ChoiceBar v-model="unit" :choices="UNITS" :name="(name) => t(`usage.${name}`)" />
          </div>
          <DayChart :since="data.since" :days="data.span" :amounts="new Map(data.rows.map((row) => [row.key, amount(row)]))" :cap="unit === 'cost' ? data.today.daily_usd : undefined" :show />
        </section>
        <div class="mt-3 grid gap-3 md:grid-cols-3">
          <section v-for="{ by, rows } in data.splits" :key="by" class="card min-w-0 space-y-3 p-4">
            <h2 class="text-sm font-semibold">{{ t(`usage.by.${by}`) }}</h2>
            <div v-for="row in rows.toSorted((a, b) => amount(b) - amount(a))" :key="row.key">
              <p class="mb-1 flex justify-between gap-3 text-[13px]"><span :title="row.key" class="truncate">{{ nameOf(by, row) }}</span><span class="text-muted tabular-nums">{{ show(amount(row)) }}</span></p>
              <MeterBar :value="amount(row)" :max="sum(rows, amount)" :label="nameOf(by, row)" />
            </div>
          </section>
        </div>
      </template>
    </LoadState>
  </PageShell>
</template>
