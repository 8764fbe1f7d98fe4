<script setup lang="ts">
import AppButton from '@shared/AppButton.vue'
import { FileCheck, Undo2 } from 'lucide-vue-next'
import { computed } from 'vue'
import { api, type ApiError } from '../api'
import { useLoad } from '../load'
import { t } from '../text'
import AppDialog from '../ui/AppDialog.vue'
import CalloutBox from '../ui/CalloutBox.vue'
import DiffView from '../ui/DiffView.vue'
import EmptyState from '../ui/EmptyState.vue'
import LoadState from '../ui/LoadState.vue'

const { turn, session } = defineProps<{ turn: string; session: string }>()
defineEmits<{ undo: []; close: [] }>()

const changes = useLoad(() =>
  api('get', '/api/history/{turn}/diff', { turn, session }).then(
    ({ revisions }) => revisions,
    (error: ApiError) => (error.status === 404 ? [] : Promise.reject(error)),
  ),
)
const files = computed(() => changes.data?.flatMap((revision) => revision.files) ?? [])
const lasting = computed(() => changes.data?.flatMap((revision) => revision.label.irreversible ?? []) ?? [])
const undone = computed(() => changes.data?.every((revision) => revision.undone))
</script>

<template>
  <AppDialog wide :title="t('undo.title')" @close="$emit('close')">
    <LoadState :load="changes">
      <DiffView v-if="files.length" :files />
      <EmptyState v-else :icon="FileCheck" :title="t('undo.nothing')" :text="t('undo.nothingText')" />
      <CalloutBox v-if="lasting.length" class="mt-3">{{ t('undo.lasting', { list: lasting.join(', ') }) }}</CalloutBox>
    </LoadState>
    <template v-if="files.length" #actions>
      <AppButton look="accent" :icon="Undo2" :disabled="undone" @click="($emit('undo'), $emit('close'))">{{ t(undone ? 'undo.already' : 'undo.confirm') }}</AppButton>
    </template>
  </AppDialog>
</template>
