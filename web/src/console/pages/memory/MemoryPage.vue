<script setup lang="ts">
import AppButton from '@shared/AppButton.vue'
import { refDebounced } from '@vueuse/core'
import { Plus } from 'lucide-vue-next'
import { computed, ref } from 'vue'
import { useRoute, useRouter } from 'vue-router'
import { api } from '../../api'
import { useLoad } from '../../load'
import { t } from '../../text'
import LoadState from '../../ui/LoadState.vue'
import PageShell from '../../ui/PageShell.vue'
import TextDialog from '../../ui/TextDialog.vue'
import DocumentEditor from './DocumentEditor.vue'
import MemoryHits from './MemoryHits.vue'

const GROUPS = {
  memory: /^(MEMORY\.md$|USER\.md$|memory\/)/,
  prompts: /^((IDENTITY|SOUL|AGENTS|TOOLS|HEARTBEAT)\.md$|prompts\/)/,
  other: /^/,
}
const MAX_LISTED = 200

const [route, router] = [useRoute(), useRouter()]
const typed = ref('')
const q = refDebounced(typed, 200)
const creating = ref(false)
const path = computed(() => String(route.query.path ?? 'MEMORY.md'))
const documents = useLoad(async () => (await api('get', '/api/documents')).documents, { when: path })

const groups = computed(() => {
  const names = Object.keys(GROUPS) as (keyof typeof GROUPS)[]
  const latest = (documents.data ?? []).toSorted((a, b) => b.modified_at.localeCompare(a.modified_at)).map((one) => one.path)
  const named = latest.filter((path) => path.toLowerCase().includes(q.value.trim().toLowerCase()))
  const within = (name: string) => named.filter((path) => names.find((one) => GROUPS[one].test(path)) === name).slice(0, MAX_LISTED)
  return names.map((name) => ({ name, paths: within(name).sort() })).filter((group) => group.paths.length)
})

function open(path: string) {
  typed.value = ''
  router.push({ query: { path } })
}

const create = async (name: string) => open((await api('put', '/api/document', {}, { path: name.replace(/(\.md)?$/, '.md'), text: '' })).path)
</script>

<template>
  <PageShell :title="t('memory.title')" :about="t('memory.about')">
    <template #actions><AppButton small :icon="Plus" @click="creating = true">{{ t('memory.new') }}</AppButton></template>
    <input v-model="typed" type="search" :aria-label="t('memory.search')" :placeholder="t('memory.search')" class="field mb-5 bg-surface" />
    <LoadState :load="documents">
      <div class="grid items-start gap-5 md:grid-cols-[13rem_minmax(0,1fr)]">
        <div class="max-h-44 overflow-y-auto max-md:rounded-2xl max-md:border max-md:p-2 md:max-h-[70dvh]" :class="!groups.length && 'max-md:hidden'">
          <div v-for="group in groups" :key="group.name" class="mb-3">
            <p class="px-2.5 pb-1 text-xs font-medium text-muted">{{ t(`memory.groups.${group.name}`) }}</p>
            <button v-for="one in group.paths" :key="one" :title="one" :aria-current="one === path" class="item min-h-8 w-full" @click="open(one)"><span class="truncate">{{ one }}</span></button>
          </div>
        </div>
        <MemoryHits v-if="q.trim()" :q @open="open" />
        <DocumentEditor v-else :key="path" :path @copied="open" />
      </div>
    </LoadState>
    <TextDialog v-if="creating" :title="t('memory.new')" text="memory/" :save="create" @close="creating = false" />
  </PageShell>
</template>
