<script setup lang="ts">
import AppButton from '@shared/AppButton.vue'
import { History } from 'lucide-vue-next'
import { api } from '../../api'
import { moment } from '../../format'
import { useLoad } from '../../load'
import { attempt } from '../../notices'
import { t } from '../../text'
import EmptyState from '../../ui/EmptyState.vue'
import FoldRow from '../../ui/FoldRow.vue'
import LoadState from '../../ui/LoadState.vue'
import StatusBadge from '../../ui/StatusBadge.vue'
import RevisionDiff from './RevisionDiff.vue'

const { path } = defineProps<{ path: string }>()
const emit = defineEmits<{ restored: [] }>()
const history = useLoad(async () => (await api('get', '/api/history', { path, limit: 200 })).revisions)

async function restore(commit: string) {
  await attempt(() => api('post', '/api/history/restore', {}, { path, commit }), t('memory.restored'))
  emit('restored')
  await history.reload()
}
</script>

<template>
  <div class="min-h-72 space-y-1.5 p-4">
    <LoadState v-slot="{ data }" :load="history">
      <FoldRow v-for="(revision, at) in data" :key="revision.commit">
        <template #line>
          <span class="shrink-0 text-ink tabular-nums">{{ moment(revision.at) }}</span>
          <StatusBadge>{{ t(`memory.causes.${revision.label.cause}`) }}</StatusBadge>
          <span class="truncate">{{ revision.label.title }}</span>
        </template>
        <RevisionDiff :commit="revision.commit" :path />
        <AppButton v-if="at" small :icon="History" @click="restore(revision.commit)">{{ t('memory.restore') }}</AppButton>
      </FoldRow>
      <EmptyState v-if="!data.length" :icon="History" :title="t('memory.noHistory')" :text="t('memory.noHistoryText')" />
    </LoadState>
  </div>
</template>
