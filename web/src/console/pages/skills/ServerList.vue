<script setup lang="ts">
import AppButton from '@shared/AppButton.vue'
import { Plug, Plus } from 'lucide-vue-next'
import { ref } from 'vue'
import { api } from '../../api'
import { useLoad } from '../../load'
import { attempt } from '../../notices'
import { t } from '../../text'
import EmptyState from '../../ui/EmptyState.vue'
import FoldRow from '../../ui/FoldRow.vue'
import IconTile from '../../ui/IconTile.vue'
import LoadState from '../../ui/LoadState.vue'
import RemoveButton from '../../ui/RemoveButton.vue'
import StatusBadge from '../../ui/StatusBadge.vue'
import TextDialog from '../../ui/TextDialog.vue'
import ToggleSwitch from '../../ui/ToggleSwitch.vue'

const TONES = { running: 'good', idle: 'plain', failed: 'bad', disabled: 'plain' } as const

const servers = useLoad(async () => (await api('get', '/api/mcp')).servers, { everyMs: 5000 })
const adding = ref(false)
const testing = ref('')
const act = (work: Promise<unknown>) => attempt(() => work.finally(servers.reload))

// Sent as it was pasted, so that the gateway says what is wrong with it.
const add = (json: string) => api('post', '/api/mcp', {}, new Blob([json])).finally(servers.reload)

async function test(name: string) {
  testing.value = name
  await act(api('post', '/api/mcp/{name}/test', { name }))
  testing.value = ''
}
</script>

<template>
  <LoadState v-slot="{ data }" :load="servers">
    <ul v-if="data.length" class="rows">
      <li v-for="{ name, target, state, error, tools } in data" :key="name" class="row">
        <IconTile :icon="Plug" :muted="state === 'disabled'" />
        <div class="min-w-40 flex-1">
          <p class="text-sm font-medium">{{ name }} <StatusBadge :tone="TONES[state]">{{ t(`skills.states.${state}`) }}</StatusBadge></p>
          <p :title="target" class="truncate font-mono text-xs text-muted">{{ target }}</p>
        </div>
        <AppButton small :disabled="testing === name || state === 'disabled'" @click="test(name)">{{ t('skills.test') }}</AppButton>
        <ToggleSwitch :on="state !== 'disabled'" :label="name" @flip="act(api('post', '/api/mcp/{name}/enabled', { name }, { enabled: $event }))" />
        <RemoveButton :name @remove="act(api('delete', '/api/mcp/{name}', { name }))" />
        <p v-if="error" class="w-full text-[13px] wrap-anywhere text-accent-ink sm:pl-12">{{ error }}</p>
        <FoldRow v-if="tools.length" class="w-full sm:pl-12">
          <template #line>{{ t('skills.tools', { n: tools.length }) }}</template>
          <p v-for="tool in tools" :key="tool.name" class="hint line-clamp-2"><span class="font-medium text-ink">{{ tool.name }}</span> {{ tool.description }}</p>
        </FoldRow>
      </li>
    </ul>
    <EmptyState v-else :icon="Plug" :title="t('skills.noServers')" :text="t('skills.noServersText')" />
    <AppButton look="accent" :icon="Plus" class="mt-4" @click="adding = true">{{ t('skills.addServer') }}</AppButton>
  </LoadState>
  <TextDialog v-if="adding" long :title="t('skills.addServer')" text="" :hint="t('skills.addServerHint')" :save="add" @close="adding = false" />
</template>
