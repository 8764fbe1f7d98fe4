<script setup lang="ts">
import AppButton from '@shared/AppButton.vue'
import { reactive, ref } from 'vue'
import { api } from '../../api'
import { t } from '../../text'
import AppDialog from '../../ui/AppDialog.vue'
import CalloutBox from '../../ui/CalloutBox.vue'
import ChoiceBar from '../../ui/ChoiceBar.vue'
import { useSubmit } from '../../ui/form'
import FormRow from '../../ui/FormRow.vue'

const KINDS = ['daily', 'weekdays', 'every', 'once', 'cron'] as const
const timezone = Intl.DateTimeFormat().resolvedOptions().timeZone

const emit = defineEmits<{ close: [] }>()
const kind = ref<(typeof KINDS)[number]>('daily')
const form = reactive({ message: '', reminder: false, time: '08:00', every: '2h', at: '', cron: '0 9 * * 1' })

function timing() {
  if (kind.value === 'once') return { at: new Date(form.at).toISOString() }
  if (kind.value === 'every') return { every: form.every }
  if (kind.value === 'cron') return { cron: form.cron }
  const [hour, minute] = form.time.split(':').map(Number)
  return { cron: `${minute} ${hour} * * ${kind.value === 'daily' ? '*' : '1-5'}` }
}

const { busy, error, submit } = useSubmit(async () => {
  await api('post', '/api/jobs', {}, { message: form.message, reminder: form.reminder, timezone, ...timing() })
  emit('close')
})
</script>

<template>
  <AppDialog :title="t('schedule.new')" @close="$emit('close')">
    <form id="job" class="space-y-4" @submit.prevent="submit">
      <FormRow :label="t('schedule.what')"><textarea v-model="form.message" autofocus required rows="3" :placeholder="t('schedule.example')" class="field" /></FormRow>
      <ChoiceBar v-model="kind" :choices="KINDS" :name="(name) => t(`schedule.kinds.${name}`)" />
      <FormRow v-if="kind === 'every'" :label="t('schedule.interval')" :hint="t('schedule.intervalHint')"><input v-model="form.every" required class="field" /></FormRow>
      <FormRow v-else-if="kind === 'cron'" :label="t('schedule.expression')" :hint="timezone"><input v-model="form.cron" required class="field font-mono" /></FormRow>
      <FormRow v-else-if="kind === 'once'" :label="t('schedule.time')" :hint="timezone"><input v-model="form.at" type="datetime-local" required class="field" /></FormRow>
      <FormRow v-else :label="t('schedule.time')" :hint="timezone"><input v-model="form.time" type="time" required class="field" /></FormRow>
      <label class="flex items-center gap-2.5 text-sm"><input v-model="form.reminder" type="checkbox" class="size-4" />{{ t('schedule.reminder') }}</label>
      <CalloutBox v-if="error" bad>{{ error }}</CalloutBox>
    </form>
    <template #actions><AppButton type="submit" form="job" look="accent" :disabled="busy">{{ t('schedule.create') }}</AppButton></template>
  </AppDialog>
</template>
