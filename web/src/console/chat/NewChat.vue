<script setup lang="ts">
import { randomId } from '@shared/id'
import { Brain, CalendarClock, Presentation, Workflow } from 'lucide-vue-next'
import { ref, useTemplateRef } from 'vue'
import { useRouter } from 'vue-router'
import { chatPath, sessionKey } from '../router'
import MenuButton from '../shell/MenuButton.vue'
import { t } from '../text'
import ChatComposer from './ChatComposer.vue'
import { type Files, send } from './unsent'

const IDEAS = [
  { name: 'slides', icon: Presentation },
  { name: 'job', icon: CalendarClock },
  { name: 'diagram', icon: Workflow },
  { name: 'remember', icon: Brain },
] as const

const router = useRouter()
const composer = useTemplateRef('composer')
const session = sessionKey(randomId())
const model = ref<string>()

function start(text: string, files: Files) {
  if (model.value) send(session, `/model ${model.value}`)
  send(session, text, files)
  router.push(chatPath(session))
}
</script>

<template>
  <div class="flex min-h-0 flex-1 flex-col overflow-y-auto">
    <div class="flex h-14 shrink-0 items-center px-2"><MenuButton /></div>
    <div class="m-auto w-full max-w-3xl px-4 pb-[10dvh]">
      <p class="text-center text-5xl" aria-hidden="true">🦞</p>
      <h1 class="mt-4 mb-7 text-center text-2xl font-semibold tracking-tight sm:text-3xl">{{ t('chat.greeting') }}</h1>
      <ChatComposer ref="composer" :session :model draft-name="new" @send="start" @model="model = $event" />
      <div class="mt-5 grid grid-cols-2 gap-2 md:grid-cols-4">
        <button v-for="idea in IDEAS" :key="idea.name" class="card flex flex-col gap-2 p-3.5 text-left text-[13px] leading-snug transition hover:border-accent" @click="composer!.fill(t(`ideas.${idea.name}`))">
          <component :is="idea.icon" :size="17" class="text-accent-ink" />{{ t(`ideas.${idea.name}`) }}
        </button>
      </div>
    </div>
  </div>
</template>
