<script setup lang="ts">
import AppButton from '@shared/AppButton.vue'
import { randomId } from '@shared/id'
import { stored } from '@shared/stored'
import { computed, ref } from 'vue'
import { api, type ApiError, type Shapes } from '../../api'
import { useLoad } from '../../load'
import MarkdownText from '../../markdown/MarkdownText.vue'
import { attempt, notify } from '../../notices'
import { t } from '../../text'
import CalloutBox from '../../ui/CalloutBox.vue'
import ChoiceBar from '../../ui/ChoiceBar.vue'
import LoadState from '../../ui/LoadState.vue'
import DocumentHistory from './DocumentHistory.vue'

const TABS = ['read', 'edit', 'history'] as const

const { path } = defineProps<{ path: string }>()
const emit = defineEmits<{ copied: [path: string] }>()
const file = useLoad(() => api('get', '/api/document', { path }))
/** An unsaved edit outlives a reload, with the version that it began from. */
const edit = stored<{ text: string; version: string } | null>(`edit.${path}`, null)
const tab = ref<(typeof TABS)[number]>(edit.value ? 'edit' : 'read')
const conflict = computed(() => edit.value && file.data && edit.value.version !== file.data.version)

const text = computed({
  get: () => edit.value?.text ?? file.data?.text ?? '',
  set: (text) => (edit.value = { text, version: edit.value?.version ?? file.data!.version }),
})

/** The starting files explain themselves in comments. */
const readable = computed(() => text.value.replace(/^<!--([^]*?)-->$/gm, (_, note: string) => note.trim().replace(/^/gm, '> ')))

async function save(body: Partial<Shapes['SaveRequest']>) {
  try {
    const saved = await api('put', '/api/document', {}, { path, text: text.value, ...body })
    edit.value = text.value === saved.text || saved.path !== path ? null : { text: text.value, version: saved.version }
    notify(t('app.saved'))
    if (saved.path === path) file.data = saved
    else emit('copied', saved.path)
  } catch (error) {
    if ((error as ApiError).status !== 409) throw error
    await file.reload()
    if (!conflict.value) throw error
  }
}

const saveEdit = () => edit.value && attempt(() => save({ version: edit.value!.version }))
const replace = () => attempt(() => save({ version: file.data!.version }))
const keepBoth = () => attempt(() => save({ path: path.replace(/(\.\w+)$/, `-${randomId(4)}$1`) }))
</script>

<template>
  <div class="card">
    <div class="flex flex-wrap items-center gap-2 border-b py-2.5 pr-2.5 pl-4">
      <h2 class="mr-auto text-sm font-semibold wrap-anywhere">{{ path }}</h2>
      <template v-if="edit">
        <AppButton look="quiet" small @click="edit = null">{{ t('app.discard') }}</AppButton>
        <AppButton v-if="!conflict" look="accent" small @click="saveEdit">{{ t('app.save') }}</AppButton>
      </template>
      <ChoiceBar v-model="tab" :choices="TABS" :name="(name) => t(`memory.tabs.${name}`)" />
    </div>
    <LoadState v-slot="{ data }" :load="file" class="p-4">
      <div v-if="conflict" class="space-y-3 border-b p-4">
        <CalloutBox>{{ t('memory.conflict') }}</CalloutBox>
        <pre tabindex="0" class="verbatim max-h-56 overflow-y-auto">{{ data.text }}</pre>
        <div class="flex flex-wrap gap-2">
          <AppButton look="accent" small @click="keepBoth">{{ t('memory.keepBoth') }}</AppButton>
          <AppButton small @click="replace">{{ t('memory.replace') }}</AppButton>
        </div>
      </div>
      <textarea v-if="tab === 'edit'" v-model="text" :aria-label="path" spellcheck="false" class="block h-[55dvh] w-full resize-y rounded-b-2xl p-4 font-mono leading-relaxed -outline-offset-2 sm:text-[13px]" @keydown.ctrl.s.prevent="saveEdit" @keydown.meta.s.prevent="saveEdit" />
      <DocumentHistory v-else-if="tab === 'history'" :path @restored="file.reload" />
      <MarkdownText v-else-if="text.trim()" :text="readable" :folder="path.replace(/[^/]*$/, '')" class="min-h-72 p-5 text-[15px] sm:px-7" />
      <p v-else class="hint min-h-72 p-5">{{ t('memory.blank') }}</p>
    </LoadState>
  </div>
</template>
