<script setup lang="ts">
/** Messages that wait: at the gateway behind a turn, or here for a connection. */
import AppButton from '@shared/AppButton.vue'
import { refDebounced } from '@vueuse/core'
import { ArrowUp, Pencil, X } from 'lucide-vue-next'
import { computed, ref } from 'vue'
import { api, type Shapes } from '../api'
import { attempt } from '../notices'
import { t } from '../text'
import StatusBadge from '../ui/StatusBadge.vue'
import TextDialog from '../ui/TextDialog.vue'
import { useConversation } from './conversation'
import { type Files, forget } from './unsent'

defineEmits<{ edit: [text: string, files: Files] }>()
const conversation = useConversation()
const { key } = conversation
const editing = ref<Shapes['Message']>()
const any = computed(() => conversation.queued.length + conversation.unsent.length > 0)
const lasting = refDebounced(any, 250) // every message waits for an instant

const reword = (text: string) => api('patch', '/api/sessions/{key}/queue/{turn}', { key, turn: editing.value!.turn }, { text }).finally(conversation.reloadQueue)
const remove = (turn: string) => attempt(() => api('delete', '/api/sessions/{key}/queue/{turn}', { key, turn }).finally(conversation.reloadQueue))
const sendNow = (turn: string) => attempt(() => api('post', '/api/sessions/{key}/queue/{turn}/send', { key, turn }).finally(conversation.reloadQueue))
</script>

<template>
  <div>
    <ul v-if="any && lasting" :aria-label="t('queue.title')" class="card mx-3 mb-2 max-h-36 animate-rise divide-y overflow-y-auto text-sm *:flex *:min-h-10 *:items-center *:pr-1 *:pl-2.5">
      <li v-for="message in conversation.queued" :key="message.turn">
        <StatusBadge>{{ t('queue.queued') }}</StatusBadge>
        <span class="mx-2 flex-1 truncate">{{ message.text }}</span>
        <AppButton look="quiet" small :icon="ArrowUp" :label="t('queue.now')" @click="sendNow(message.turn)" />
        <AppButton look="quiet" small :icon="Pencil" :label="t('app.edit')" @click="editing = message" />
        <AppButton look="quiet" small :icon="X" :label="t('app.remove')" @click="remove(message.turn)" />
      </li>
      <li v-for="one in conversation.unsent" :key="one.id" :title="one.refused">
        <StatusBadge :tone="one.refused ? 'bad' : 'warn'">{{ t(one.refused ? 'queue.refused' : 'queue.sending') }}</StatusBadge>
        <span class="mx-2 flex-1 truncate">{{ one.message }}</span>
        <AppButton v-if="one.refused" look="quiet" small :icon="Pencil" :label="t('app.edit')" @click="($emit('edit', one.message, one.files), forget(one.id))" />
      </li>
    </ul>
    <TextDialog v-if="editing" long :title="t('queue.edit')" :text="editing.text" :save="reword" @close="editing = undefined" />
  </div>
</template>
