<script setup lang="ts">
import AppButton from '@shared/AppButton.vue'
import { ScrollText } from 'lucide-vue-next'
import { ref } from 'vue'
import { api, type Shapes } from '../../api'
import CallMark from '../../chat/CallMark.vue'
import { moment } from '../../format'
import { useLoad } from '../../load'
import { chatPath } from '../../router'
import { t, tOr } from '../../text'
import EmptyState from '../../ui/EmptyState.vue'
import LoadState from '../../ui/LoadState.vue'
import StatusBadge from '../../ui/StatusBadge.vue'

const PAGE = 100
const limit = ref(PAGE)
const log = useLoad(async () => (await api('get', '/api/audit', { limit: limit.value })).entries.reverse(), { when: limit, everyMs: 5000 })
const who = (identity: string) => (identity === 'local:owner' ? t('people.roles.owner') : identity)

/** Such as "once by telegram:1001". */
function decided(decision: string) {
  const [answer, by] = decision.split(' by ') as [string, string?]
  return [answer === 'denied' ? t('call.refused') : tOr(`approval.${answer}`, answer), ...(by ? [who(by)] : [])].join(' · ')
}
</script>

<template>
  <LoadState v-slot="{ data }" :load="log">
    <ul v-if="data.length" class="rows">
      <li v-for="(entry, at) in data" :key="at" class="row gap-y-0.5 py-2.5 text-[13px]">
        <p class="flex min-w-56 flex-1 items-center gap-2">
          <CallMark :status="entry.outcome as Shapes['ToolResult']['status']" />
          <span class="font-medium">{{ entry.tool }}</span>
          <span :title="entry.summary" class="truncate text-muted">{{ entry.summary }}</span>
        </p>
        <StatusBadge v-if="!['allowed', 'none'].includes(entry.decision)">{{ decided(entry.decision) }}</StatusBadge>
        <span class="text-muted">{{ who(entry.who) }}</span>
        <RouterLink v-if="entry.session" :to="chatPath(entry.session)" class="text-muted tabular-nums hover:underline">{{ moment(entry.at) }}</RouterLink>
        <span v-else class="text-muted tabular-nums">{{ moment(entry.at) }}</span>
      </li>
    </ul>
    <EmptyState v-else :icon="ScrollText" :title="t('activity.none')" :text="t('activity.noneText')" />
    <AppButton v-if="data.length >= limit" small class="mt-3" @click="limit += PAGE">{{ t('app.more') }}</AppButton>
  </LoadState>
</template>
