<script setup lang="ts">
import AppButton from '@shared/AppButton.vue'
import { language } from '@shared/i18n'
import { ref } from 'vue'
import { api, type Shapes } from '../../api'
import MarkdownText from '../../markdown/MarkdownText.vue'
import { notify } from '../../notices'
import { t } from '../../text'
import AppDialog from '../../ui/AppDialog.vue'
import CalloutBox from '../../ui/CalloutBox.vue'
import CopyButton from '../../ui/CopyButton.vue'
import FoldRow from '../../ui/FoldRow.vue'
import { useSubmit } from '../../ui/form'
import { changesOf, type Field, type Typed } from '../settings/fields'
import { fieldText } from '../settings/labels'
import SettingRow from '../settings/SettingRow.vue'

const { channel } = defineProps<{ channel: Shapes['ChannelInfo'] }>()
const emit = defineEmits<{ saved: []; close: [] }>()
const { name } = channel
const typed = ref<Typed>({})
const webhook = channel.webhook_path && location.origin + channel.webhook_path

const asField = ({ kind, secret, required, ...rest }: Shapes['ChannelField']): Field => ({
  ...rest,
  kind: secret ? 'secret' : kind === 'table' ? 'json' : kind,
  choices: [],
  value: channel.values?.[rest.name],
  is_set: required && !!channel.values,
})
const first = channel.fields.filter((field) => field.required || field.secret).map(asField)
const rest = channel.fields.filter((field) => !field.required && !field.secret).map(asField)

const { busy, error, submit } = useSubmit(async () => {
  const values = Object.fromEntries(changesOf([...first, ...rest], typed.value))
  const { account } = await api('post', '/api/channels/{name}/test', { name }, { values })
  await api('put', '/api/channels/{name}', { name }, { values })
  notify(t('channels.works', { account }))
  emit('saved')
})
</script>

<template>
  <AppDialog wide :title="channel.title" @close="$emit('close')">
    <ol class="mb-4 space-y-2 text-sm">
      <li v-for="(step, at) in channel.steps" :key="at" class="flex gap-3">
        <span class="grid size-6 shrink-0 place-items-center rounded-full bg-accent-soft text-xs font-semibold text-accent-ink">{{ at + 1 }}</span>
        <MarkdownText :text="step[language]" class="min-w-0" />
      </li>
    </ol>
    <template v-if="webhook">
      <p class="hint mb-1">{{ t('channels.webhook') }}</p>
      <p class="verbatim mb-4 flex items-center justify-between py-1 pr-1">{{ webhook }}<CopyButton :text="webhook" /></p>
    </template>
    <form id="channel" class="space-y-3" @submit.prevent="submit">
      <div v-if="first.length" class="rows"><SettingRow v-for="field in first" :key="field.name" v-model="typed[field.name]" :field v-bind="fieldText('channels', field)" /></div>
      <FoldRow>
        <template #line>{{ t('channels.moreSettings') }}</template>
        <div class="rows"><SettingRow v-for="field in rest" :key="field.name" v-model="typed[field.name]" :field v-bind="fieldText('channels', field)" /></div>
      </FoldRow>
    </form>
    <template #actions>
      <CalloutBox v-if="error" bad class="w-full">{{ error }}</CalloutBox>
      <AppButton type="submit" form="channel" look="accent" :disabled="busy">{{ t(busy ? 'setup.testing' : 'channels.testAndSave') }}</AppButton>
    </template>
  </AppDialog>
</template>
