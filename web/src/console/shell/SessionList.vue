<script setup lang="ts">
import { computed } from 'vue'
import { useGateway } from '../gateway'
import { chatPath } from '../router'
import { t } from '../text'
import LoadState from '../ui/LoadState.vue'
import StatusBadge from '../ui/StatusBadge.vue'
import { channelOf, type Session, titleOf } from './sessions'

const GROUPS = ['pinned', 'today', 'earlier', 'background'] as const
const gateway = useGateway()
const asking = computed(() => new Set(gateway.approvals.data?.map((approval) => approval.session)))

function groupOf(session: Session) {
  if (session.pinned) return 'pinned'
  if (session.lane !== 'main' && !asking.value.has(session.key)) return 'background'
  return new Date(session.updated_at).toDateString() === new Date().toDateString() ? 'today' : 'earlier'
}

const groups = computed(() =>
  GROUPS.map((name) => ({ name, sessions: gateway.sessions.data?.filter((one) => groupOf(one) === name) ?? [] })).filter((group) => group.sessions.length),
)
</script>

<template>
  <div>
    <LoadState v-slot="{ data }" :load="gateway.sessions" class="p-2">
      <p v-if="!data.length" class="hint px-2.5 pt-4">{{ t('sessions.none') }}</p>
      <template v-for="group in groups" :key="group.name">
        <p class="px-2.5 pt-4 pb-1 text-xs font-medium text-muted">{{ t(`sessions.${group.name}`) }}</p>
        <RouterLink v-for="session in group.sessions" :key="session.key" :to="chatPath(session.key)" class="item">
          <span class="mr-auto truncate">{{ titleOf(session) }}</span>
          <StatusBadge v-if="asking.has(session.key)" tone="warn">{{ t('sessions.asking') }}</StatusBadge>
          <span v-else class="text-xs font-normal text-muted">{{ channelOf(session.key) }}</span>
        </RouterLink>
      </template>
      <button v-if="data.length >= gateway.limit" class="item w-full text-muted" @click="gateway.showMore">{{ t('app.more') }}</button>
    </LoadState>
  </div>
</template>
