<script setup lang="ts">
import AppButton from '@shared/AppButton.vue'
import { useIntervalFn } from '@vueuse/core'
import { reactive, ref } from 'vue'
import { api, type Shapes } from '../../api'
import { megabytes } from '../../format'
import { notify } from '../../notices'
import { t } from '../../text'
import AppDialog from '../../ui/AppDialog.vue'
import CalloutBox from '../../ui/CalloutBox.vue'
import { useSubmit } from '../../ui/form'
import FormRow from '../../ui/FormRow.vue'
import MeterBar from '../../ui/MeterBar.vue'

const { provider } = defineProps<{ provider: Shapes['ProviderInfo']; title: string }>()
const emit = defineEmits<{ done: []; close: [] }>()
const builtin = provider.api === 'builtin'
const choice = reactive({ provider: provider.name, api_key: '', base_url: provider.base_url, model: builtin ? '' : provider.model })
const download = ref<Shapes['Progress'] | null>()

const { busy, error, submit } = useSubmit(async () => {
  const base_url = choice.base_url === provider.base_url ? '' : choice.base_url
  const result = await api('post', '/api/setup', {}, { ...choice, base_url })
  if (!result.ok) throw new Error(result.message)
  notify(t(result.calls_tools ? 'setup.works' : 'setup.noTools', { model: result.model }), result.calls_tools ? 'good' : 'bad')
  emit('done')
})

useIntervalFn(async () => builtin && busy.value && (download.value = (await api('get', '/api/setup').catch(() => undefined))?.download), 500)
</script>

<template>
  <AppDialog :title @close="$emit('close')">
    <form id="provider" class="space-y-4" @submit.prevent="submit">
      <p v-if="builtin" class="text-sm text-muted">{{ t('setup.builtinAbout') }}</p>
      <template v-else>
        <FormRow v-if="!provider.local" :label="t('setup.key')" :hint="t(provider.key_variable && provider.ready ? 'setup.keyFound' : 'setup.keyHint')">
          <input v-model="choice.api_key" type="password" autofocus autocomplete="off" :required="!provider.ready" class="field" />
        </FormRow>
        <FormRow :label="t('setup.address')"><input v-model="choice.base_url" type="url" required placeholder="https://…/v1" class="field" /></FormRow>
        <FormRow :label="t('composer.model')">
          <input v-model="choice.model" list="known-models" :placeholder="provider.model || t('setup.firstListed')" class="field" />
          <datalist id="known-models"><option v-for="name in provider.models" :key="name" :value="name" /></datalist>
        </FormRow>
      </template>
      <div v-if="busy && download?.total">
        <MeterBar :value="download.done" :max="download.total" :label="t('setup.downloading')" />
        <p class="hint mt-1.5 tabular-nums">{{ megabytes(download.done) }} / {{ megabytes(download.total) }}</p>
      </div>
      <CalloutBox v-if="error" bad>{{ error }}</CalloutBox>
    </form>
    <template #actions>
      <AppButton type="submit" form="provider" look="accent" :disabled="busy">{{ builtin ? t(busy ? 'setup.downloading' : 'setup.download') : t(busy ? 'setup.testing' : 'setup.test') }}</AppButton>
    </template>
  </AppDialog>
</template>
