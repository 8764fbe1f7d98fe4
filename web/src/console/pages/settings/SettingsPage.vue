<script setup lang="ts">
import AppButton from '@shared/AppButton.vue'
import { Cpu } from 'lucide-vue-next'
import { computed } from 'vue'
import { useRoute } from 'vue-router'
import { api } from '../../api'
import { useLoad } from '../../load'
import { t } from '../../text'
import LoadState from '../../ui/LoadState.vue'
import PageShell from '../../ui/PageShell.vue'
import SettingsCard from './SettingsCard.vue'

/** A table that is not named here is under `system`. */
const SECTIONS = {
  general: ['', 'budget', 'agent'],
  providers: ['providers'],
  safety: ['approvals', 'sandbox', 'people', 'secrets'],
  memory: ['memory'],
  schedule: ['heartbeat', 'subagents', 'hooks'],
  tools: ['search', 'mail', 'calendar', 'weather', 'transcription', 'skills', 'mcp'],
  system: [] as string[],
}
const names = Object.keys(SECTIONS) as (keyof typeof SECTIONS)[]

const route = useRoute()
const form = useLoad(() => api('get', '/api/settings'))
const section = computed(() => names.find((name) => name === route.query.section) ?? 'general')
const groups = computed(() => form.data?.groups.filter(({ table }) => (names.find((name) => SECTIONS[name].includes(table)) ?? 'system') === section.value))
</script>

<template>
  <PageShell :title="t('settings.title')" :about="t('settings.about')">
    <template #actions><AppButton small :icon="Cpu" @click="$router.push('/model')">{{ t('setup.change') }}</AppButton></template>
    <div class="grid items-start gap-5 md:grid-cols-[10rem_minmax(0,1fr)]">
      <div class="flex overflow-x-auto md:sticky md:top-6 md:flex-col">
        <button v-for="name in names" :key="name" :aria-current="name === section" class="item shrink-0" @click="$router.replace({ query: { section: name } })">{{ t(`settings.sections.${name}`) }}</button>
      </div>
      <LoadState :load="form">
        <div class="min-w-0 space-y-4"><SettingsCard v-for="group in groups" :key="`${group.table}.${group.entry}`" :group @saved="form.data = $event" /></div>
      </LoadState>
    </div>
  </PageShell>
</template>
