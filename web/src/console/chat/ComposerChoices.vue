<script setup lang="ts">
/** The conversation's model, and whether commands ask first. */
import { Cpu, ShieldCheck } from 'lucide-vue-next'
import { computed } from 'vue'
import { useRouter } from 'vue-router'
import { api } from '../api'
import { useLoad } from '../load'
import { attempt } from '../notices'
import { t } from '../text'
import QuietSelect from '../ui/QuietSelect.vue'

const ANOTHER = ''
const MODES = ['ask', 'sandboxed', 'deny'] as const

const props = defineProps<{ model?: string }>()
const emit = defineEmits<{ model: [name: string] }>()
const router = useRouter()
const models = useLoad(() => api('get', '/api/models'))
const settings = useLoad(() => api('get', '/api/settings'))

const names = computed(() => {
  const { current, fallbacks, aliases, providers } = models.data!
  const ready = providers.filter((one) => one.ready && one.model && !one.local).map((one) => `${one.name}/${one.model}`)
  return [...new Set([props.model ?? current, current, ...Object.keys(aliases), ...fallbacks, ...ready])]
})
const mode = computed(() => {
  const field = settings.data?.groups.find((group) => group.table === 'approvals')?.fields.find(({ name }) => name === 'exec')
  return field && String(field.value ?? field.default)
})

const pick = (name: string) => (name === ANOTHER ? router.push('/model') : emit('model', name))
const allow = (value: string) => attempt(async () => (settings.data = await api('patch', '/api/settings', {}, { changes: { 'approvals.exec': value } })), t('composer.everywhere'))
</script>

<template>
  <QuietSelect v-if="models.data" :icon="Cpu" :label="t('composer.model')" :value="names[0]!" :options="[...names.map((name) => [name, name] as const), [ANOTHER, t('composer.anotherModel')]]" @pick="pick" />
  <QuietSelect v-if="mode" :icon="ShieldCheck" :label="t('composer.commands')" :value="mode" :options="MODES.map((name) => [name, t(`composer.modes.${name}`)])" @pick="allow" />
</template>
