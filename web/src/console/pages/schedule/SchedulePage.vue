<script setup lang="ts">
import AppButton from '@shared/AppButton.vue'
import { CalendarClock, History, Plus } from 'lucide-vue-next'
import { ref } from 'vue'
import { api } from '../../api'
import { useLoad } from '../../load'
import { t } from '../../text'
import EmptyState from '../../ui/EmptyState.vue'
import LoadState from '../../ui/LoadState.vue'
import PageShell from '../../ui/PageShell.vue'
import JobForm from './JobForm.vue'
import JobRow from './JobRow.vue'
import RunRow from './RunRow.vue'

const adding = ref(false)
const schedule = useLoad(
  async () => {
    const [jobs, { runs }] = await Promise.all([api('get', '/api/jobs'), api('get', '/api/runs')])
    return { ...jobs, runs }
  },
  { everyMs: 3000 },
)

const nameOf = (id: string) => (id === schedule.data?.heartbeat?.id ? t('schedule.heartbeat') : (schedule.data?.jobs.find((job) => job.id === id)?.name ?? id))
</script>

<template>
  <PageShell :title="t('schedule.title')" :about="t('schedule.about')">
    <template #actions><AppButton look="accent" small :icon="Plus" @click="adding = true">{{ t('schedule.new') }}</AppButton></template>
    <LoadState v-slot="{ data }" :load="schedule">
      <h2 class="heading">{{ t('schedule.jobs') }}</h2>
      <ul v-if="data.jobs.length" class="rows"><JobRow v-for="job in data.jobs" :key="job.id" :job @changed="schedule.reload" /></ul>
      <EmptyState v-else :icon="CalendarClock" :title="t('schedule.none')" :text="t('schedule.noneText')" />
      <h2 class="heading">{{ t('schedule.heartbeat') }}</h2>
      <ul v-if="data.heartbeat" class="rows"><JobRow :job="data.heartbeat" heartbeat @changed="schedule.reload" /></ul>
      <p class="hint mt-2 px-1">
        {{ t(data.heartbeat ? 'schedule.heartbeatAbout' : 'schedule.heartbeatOff') }}
        <RouterLink to="/memory?path=HEARTBEAT.md" class="link">HEARTBEAT.md</RouterLink> ·
        <RouterLink to="/settings?section=schedule" class="link">{{ t('settings.title') }}</RouterLink>
      </p>
      <h2 class="heading">{{ t('schedule.history') }}</h2>
      <ul v-if="data.runs.length" class="rows"><RunRow v-for="run in data.runs" :key="run.id" :run :name="nameOf(run.job)" /></ul>
      <EmptyState v-else :icon="History" :title="t('schedule.noRuns')" :text="t('schedule.noRunsText')" />
    </LoadState>
    <JobForm v-if="adding" @close="((adding = false), schedule.reload())" />
  </PageShell>
</template>
