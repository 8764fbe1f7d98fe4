<script setup lang="ts">
import AppButton from '@shared/AppButton.vue'
import FollowList from '@shared/FollowList.vue'
import { MessageSquare } from 'lucide-vue-next'
import { computed, defineAsyncComponent, ref, useTemplateRef } from 'vue'
import { api } from '../api'
import { useCanvas } from '../canvas/canvas'
import { useGateway } from '../gateway'
import { useLoad } from '../load'
import { attempt } from '../notices'
import { t } from '../text'
import EmptyState from '../ui/EmptyState.vue'
import LoadState from '../ui/LoadState.vue'
import ChatComposer from './ChatComposer.vue'
import ChatHeader from './ChatHeader.vue'
import { openConversation } from './conversation'
import QueueList from './QueueList.vue'
import { all, arranged } from './turns'
import TurnView from './TurnView.vue'
import type { Files } from './unsent'

const CanvasPanel = defineAsyncComponent(() => import('../canvas/CanvasPanel.vue'))

const { session } = defineProps<{ session: string }>()
const gateway = useGateway()
const conversation = openConversation(session)
const canvas = useCanvas(conversation)
const composer = useTemplateRef('composer')
const following = ref(true)
const paging = ref(false)
const shown = computed(() => arranged(conversation.turns))
const retryable = computed(() => !conversation.running && conversation.turns.findLast((turn) => all(turn, 'user').some((said) => said.briefing.time))?.id)
const listed = () => gateway.sessions.data?.find((one) => one.key === session)
const info = useLoad(async () => listed() ?? api('get', '/api/sessions/{key}', { key: session }), { when: () => gateway.sessions.data })

function send(text: string, files?: Files) {
  following.value = true
  conversation.send(text, files)
}

async function older() {
  paging.value = true
  await attempt(conversation.loadOlder)
  paging.value = false
}
</script>

<template>
  <div class="flex min-h-0 flex-1">
    <div class="flex min-w-0 flex-1 flex-col" :class="canvas.path && 'max-lg:hidden'">
      <ChatHeader :session="info.data" :offline="conversation.offline" />
      <LoadState :load="conversation.start" class="mx-auto w-full max-w-3xl flex-1 p-4">
        <FollowList v-if="shown.length" v-model:following="following" :items="shown" :key-of="(turn) => turn.id" :label="t('chat.messages')" class="flex-1">
          <template #header>
            <div class="flex h-10 justify-center">
              <AppButton v-if="conversation.more" small :disabled="paging" @click="older">{{ t('chat.older') }}</AppButton>
            </div>
          </template>
          <template #default="{ item }">
            <TurnView :turn="item" :draft="conversation.draft.turn === item.id ? conversation.draft : undefined" :retryable="item.id === retryable" @edit="composer!.fill($event)" @send="send" />
          </template>
        </FollowList>
        <div v-else class="grid flex-1 place-items-center p-4">
          <EmptyState :icon="MessageSquare" :title="t('chat.empty')" :text="t('chat.emptyText')" class="animate-late border-none" />
        </div>
      </LoadState>
      <div class="mx-auto w-full max-w-3xl px-3 pb-[max(0.75rem,env(safe-area-inset-bottom))]">
        <QueueList @edit="(text, files) => composer!.fill(text, files)" />
        <p v-if="info.data?.channel" class="hint px-4 pb-1">{{ t('chat.alsoGoes', { channel: info.data.channel }) }}</p>
        <ChatComposer ref="composer" :session :draft-name="session" :model="info.data?.model ?? undefined" :running="!!conversation.running" @send="send" @model="send(`/model ${$event}`)" />
      </div>
      <div aria-live="polite" class="sr-only">{{ conversation.announcement }}</div>
    </div>
    <CanvasPanel v-if="canvas.path" :key="canvas.path" :session :path="canvas.path" :live="canvas.live" :version="canvas.version" />
  </div>
</template>
