<script setup lang="ts">
import AppButton from '@shared/AppButton.vue'
import { Stethoscope } from 'lucide-vue-next'
import { ref } from 'vue'
import { api } from '../../api'
import ApprovalCard from '../../chat/ApprovalCard.vue'
import { moment } from '../../format'
import { useGateway } from '../../gateway'
import { useLoad } from '../../load'
import { chatPath } from '../../router'
import { t } from '../../text'
import LoadState from '../../ui/LoadState.vue'
import PageShell from '../../ui/PageShell.vue'
import StatCard from '../../ui/StatCard.vue'
import StatusBadge from '../../ui/StatusBadge.vue'
import AuditLog from './AuditLog.vue'
import BackupButton from './BackupButton.vue'
import CheckupDialog from './CheckupDialog.vue'

const LANES = ['main', 'sub', 'cron'] as const

const gateway = useGateway()
const checking = ref(false)
const tasks = useLoad(async () => (await api('get', '/api/tasks', { limit: 10 })).tasks, { everyMs: 5000 })
</script>

<template>
  <PageShell :title="t('activity.title')" :about="t('activity.about')">
    <template #actions>
      <BackupButton />
      <AppButton small :icon="Stethoscope" @click="checking = true">{{ t('activity.checkup') }}</AppButton>
    </template>
    <LoadState v-slot="{ data }" :load="gateway.status">
      <div class="grid gap-3 sm:grid-cols-3">
        <StatCard
          v-for="[name, lane] in LANES.map((name) => [name, data.lanes[name]!] as const)"
          :key="name"
          :label="t(`activity.lanes.${name}`)"
          :figure="`${lane.running} / ${lane.limit}`"
          :note="t('activity.waiting', { n: Math.max(0, lane.unanswered - lane.running) })"
          :value="lane.running"
          :max="lane.limit"
        />
      </div>
      <p class="hint mt-2 px-1">{{ t('activity.facts', { version: data.version, since: moment(data.started_at), sandbox: data.sandbox, model: data.model.name }) }}</p>
    </LoadState>
    <template v-if="gateway.approvals.data?.length">
      <h2 class="heading">{{ t('approval.title') }}</h2>
      <ApprovalCard v-for="approval in gateway.approvals.data" :key="approval.id" :approval />
    </template>
    <template v-if="tasks.data?.length">
      <h2 class="heading">{{ t('activity.lanes.sub') }}</h2>
      <ul class="rows">
        <li v-for="task in tasks.data" :key="task.id" class="row text-sm">
          <RouterLink :to="chatPath(task.session)" class="font-medium wrap-anywhere hover:underline">{{ task.label }}</RouterLink>
          <StatusBadge :tone="task.status === 'done' ? 'good' : task.status === 'running' ? 'warn' : 'bad'">{{ t(task.status === 'timed out' ? 'activity.timedOut' : task.status === 'stopped' ? 'turn.stopped' : `schedule.status.${task.status}`) }}</StatusBadge>
          <span class="hint ml-auto">{{ moment(task.started_at) }}</span>
        </li>
      </ul>
    </template>
    <h2 class="heading">{{ t('activity.audit') }}</h2>
    <AuditLog />
    <CheckupDialog v-if="checking" @close="checking = false" />
  </PageShell>
</template>
