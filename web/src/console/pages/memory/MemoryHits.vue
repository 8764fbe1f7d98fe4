<script setup lang="ts">
import AppButton from '@shared/AppButton.vue'
import { Eraser, SearchX } from 'lucide-vue-next'
import { ref } from 'vue'
import { useRouter } from 'vue-router'
import { api } from '../../api'
import { day } from '../../format'
import { useLoad } from '../../load'
import { chatPath } from '../../router'
import { t } from '../../text'
import EmptyState from '../../ui/EmptyState.vue'
import LoadState from '../../ui/LoadState.vue'
import StatusBadge from '../../ui/StatusBadge.vue'
import ForgetDialog from './ForgetDialog.vue'

const CONVERSATION = 'conversation:'

const props = defineProps<{ q: string }>()
const emit = defineEmits<{ open: [path: string] }>()
const router = useRouter()
const forgetting = ref(false)
const hits = useLoad(async () => (await api('get', '/api/memory/search', { q: props.q })).results, { when: () => props.q })
const open = (path: string) => (path.startsWith(CONVERSATION) ? router.push(chatPath(path.slice(CONVERSATION.length))) : emit('open', path))
</script>

<template>
  <LoadState v-slot="{ data }" :load="hits">
    <div v-if="data.length" class="rows">
      <div class="flex justify-end px-2 py-1.5"><AppButton look="quiet" small :icon="Eraser" @click="forgetting = true">{{ t('memory.forgetText', { text: q.trim() }) }}</AppButton></div>
      <ForgetDialog v-if="forgetting" :text="q" @close="((forgetting = false), hits.reload())" />
      <button v-for="hit in data" :key="`${hit.path}:${hit.line}`" class="block w-full px-4 py-3 text-left -outline-offset-2 hover:bg-page" @click="open(hit.path)">
        <span class="line-clamp-3 text-sm wrap-anywhere">{{ hit.text }}</span>
        <span class="hint flex items-center gap-2">
          {{ hit.path.startsWith(CONVERSATION) ? t('memory.conversation') : `${hit.path}:${hit.line}` }}<span v-if="hit.date">· {{ day(hit.date) }}</span>
          <StatusBadge v-if="hit.unverified" tone="warn">{{ t('memory.unverified') }}</StatusBadge>
        </span>
      </button>
    </div>
    <EmptyState v-else :icon="SearchX" :title="t('app.noMatch')" :text="t('memory.noHits')" />
  </LoadState>
</template>
