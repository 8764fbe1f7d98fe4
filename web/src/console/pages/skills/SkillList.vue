<script setup lang="ts">
import AppButton from '@shared/AppButton.vue'
import { Plus, Puzzle } from 'lucide-vue-next'
import { computed, ref } from 'vue'
import { api, type Shapes } from '../../api'
import { useLoad } from '../../load'
import { attempt } from '../../notices'
import { t } from '../../text'
import EmptyState from '../../ui/EmptyState.vue'
import LoadState from '../../ui/LoadState.vue'
import StatusBadge from '../../ui/StatusBadge.vue'
import TextDialog from '../../ui/TextDialog.vue'
import ToggleSwitch from '../../ui/ToggleSwitch.vue'
import InstallDialog from './InstallDialog.vue'
import SkillDialog from './SkillDialog.vue'

const skills = useLoad(() => api('get', '/api/skills'))
const typed = ref('')
const opened = ref<string>()
const asking = ref(false)
const preview = ref<{ source: string; detail: Shapes['SkillDetail'] }>()
const shown = computed(() => skills.data?.skills.filter(({ name, description }) => `${name} ${description}`.toLowerCase().includes(typed.value.trim().toLowerCase())) ?? [])

const flip = (id: string, enabled: boolean) => attempt(async () => (skills.data = await api('post', '/api/skills/{id}/enabled', { id }, { enabled })))
const look = async (source: string) => (preview.value = { source, detail: (await api('post', '/api/skills/install', {}, { source })).detail })

function closed() {
  opened.value = preview.value = undefined
  skills.reload()
}
</script>

<template>
  <div class="mb-4 flex gap-2">
    <input v-model="typed" type="search" :aria-label="t('skills.search')" :placeholder="t('skills.search')" class="field bg-surface" />
    <AppButton look="accent" :icon="Plus" @click="asking = true">{{ t('skills.install') }}</AppButton>
  </div>
  <LoadState :load="skills">
    <ul v-if="shown.length" class="grid gap-3 md:grid-cols-2">
      <li v-for="skill in shown" :key="skill.id" class="card relative min-w-0 p-4 transition hover:border-accent">
        <div class="flex items-center gap-2">
          <button class="truncate text-sm font-semibold after:absolute after:inset-0" @click="opened = skill.id">{{ skill.name }}</button>
          <StatusBadge v-if="skill.bundled">{{ t('skills.bundled') }}</StatusBadge>
          <ToggleSwitch :on="skill.enabled" :label="skill.name" class="relative ml-auto" @flip="flip(skill.id, $event)" />
        </div>
        <p class="hint mt-1.5 line-clamp-2 wrap-anywhere">{{ skill.description }}</p>
        <p v-if="skill.enabled && skill.lacks.length" class="mt-1 text-[13px] wrap-anywhere text-warn">{{ t('skills.lacks', { list: skill.lacks.join('; ') }) }}</p>
      </li>
    </ul>
    <EmptyState v-else :icon="Puzzle" :title="t('skills.none')" :text="t('skills.sources')" />
  </LoadState>
  <TextDialog v-if="asking" :title="t('skills.install')" text="" :hint="t('skills.sources')" :action="t('skills.look')" :save="look" @close="asking = false" />
  <InstallDialog v-if="preview" v-bind="preview" @close="closed" />
  <SkillDialog v-if="opened" :id="opened" @close="closed" />
</template>
