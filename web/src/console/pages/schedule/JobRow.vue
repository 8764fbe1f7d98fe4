<script setup lang="ts">
import AppButton from '@shared/AppButton.vue'
import { Bell, CalendarClock, HeartPulse, Pause, Play } from 'lucide-vue-next'
import { computed } from 'vue'
import { api, type Shapes } from '../../api'
import { moment, relative, weekdays } from '../../format'
import { attempt } from '../../notices'
import { t } from '../../text'
import IconTile from '../../ui/IconTile.vue'
import RemoveButton from '../../ui/RemoveButton.vue'
import StatusBadge from '../../ui/StatusBadge.vue'

const { job } = defineProps<{ job: Shapes['Job']; heartbeat?: boolean }>()
const emit = defineEmits<{ changed: [] }>()

const over = computed(() => !job.enabled && !!job.at && new Date(job.at) <= new Date())
const rhythm = computed(() => {
  if (job.cron) return inWords(job.cron)
  if (job.every) return t('schedule.everySpan', { span: job.every })
  return job.at && !job.next_run ? `${t('schedule.kinds.once')} · ${moment(job.at)}` : t('schedule.kinds.once')
})

/** Only the everyday forms. */
function inWords(cron: string) {
  const [, minute, hour, days] = /^(\d+) (\d+) \* \* (\*|1-5|[0-7](?:,[0-7])*)$/.exec(cron) ?? []
  if (!days) return cron
  const time = `${hour!.padStart(2, '0')}:${minute!.padStart(2, '0')}`
  if (days === '*' || days === '1-5') return t(days === '*' ? 'schedule.dailyAt' : 'schedule.weekdaysAt', { time })
  return t('schedule.weeklyAt', { days: weekdays(days.split(',').map(Number)), time })
}

const act = (verb: 'run' | 'pause' | 'resume') => attempt(() => api('post', `/api/jobs/{id}/${verb}`, { id: job.id })).then(() => emit('changed'))
const remove = () => attempt(() => api('delete', '/api/jobs/{id}', { id: job.id })).then(() => emit('changed'))
</script>

<template>
  <li class="row">
    <IconTile :icon="heartbeat ? HeartPulse : job.reminder ? Bell : CalendarClock" :muted="!job.enabled" />
    <div class="min-w-48 flex-1">
      <p :title="job.message" class="text-sm font-medium wrap-anywhere">{{ heartbeat ? t('schedule.heartbeat') : job.name }} <StatusBadge v-if="!job.enabled">{{ t(over ? 'schedule.over' : 'schedule.paused') }}</StatusBadge></p>
      <p class="hint">
        {{ rhythm }}<template v-if="job.cron && job.timezone"> ({{ job.timezone }})</template>
        <template v-if="job.next_run"> · {{ t('schedule.next', { time: moment(job.next_run), gap: relative(job.next_run) }) }}</template>
      </p>
      <p v-if="job.failures" class="text-[13px] wrap-anywhere text-accent-ink">{{ job.last_error }}</p>
    </div>
    <div class="ml-auto flex gap-1">
      <AppButton small @click="act('run')">{{ t('schedule.run') }}</AppButton>
      <AppButton v-if="!over" look="quiet" small :icon="job.enabled ? Pause : Play" :label="t(job.enabled ? 'schedule.pause' : 'schedule.resume')" @click="act(job.enabled ? 'pause' : 'resume')" />
      <RemoveButton v-if="!heartbeat" :name="job.name" @remove="remove" />
    </div>
  </li>
</template>
