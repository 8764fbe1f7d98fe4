<script setup lang="ts">
import AppButton from '@shared/AppButton.vue'
import { copy } from '@shared/clipboard'
import ComfortToggles from '@shared/ComfortToggles.vue'
import FollowList from '@shared/FollowList.vue'
import { ChevronLeft, Link, Volume2, VolumeX } from 'lucide-vue-next'
import { computed } from 'vue'
import { useI18n } from 'vue-i18n'
import MemberCard from './MemberCard.vue'
import MessageRow from './MessageRow.vue'
import { roomName } from './place'
import { useRoom } from './room'
import RoomControls from './RoomControls.vue'
import { muted } from './sound'

const { t, te } = useI18n()
const room = useRoom()

const explain = (key: string, name?: string) => t(te(key) ? key : 'error.other', { name })
const last = computed(() => room.messages.at(-1))
const record = computed(() => {
  if (!room.record) return t('room.noRecord')
  return `🏆 ${t('room.record', { depth: room.record.depth, name: room.names.get(room.record.holder) ?? t('tree.other') })}`
})

const leave = () => location.assign(location.pathname)
const reload = () => location.reload()
const invite = async () => room.announce((await copy(location.href)) ? 'notice.copied' : 'notice.notCopied')
</script>

<template>
  <div class="flex h-dvh flex-col">
    <header class="flex items-center gap-0.5 border-b bg-surface py-1.5 pr-3 pl-1">
      <AppButton look="quiet" :icon="ChevronLeft" :label="t('room.leave')" @click="leave" />
      <div class="min-w-0 flex-1 leading-snug">
        <h1 class="truncate font-bold">{{ roomName }}</h1>
        <p class="truncate text-xs text-muted">{{ record }}</p>
      </div>
      <AppButton look="quiet" small :icon="muted ? VolumeX : Volume2" :label="t(muted ? 'room.unmute' : 'room.mute')" @click="muted = !muted" />
      <ComfortToggles />
      <AppButton small :icon="Link" class="ml-1" @click="invite">{{ t('room.invite') }}</AppButton>
    </header>

    <main v-if="room.shutOut" class="m-auto grid justify-items-center gap-4 p-6 text-center">
      <span class="rotate-180 text-6xl" aria-hidden="true">🦞</span>
      <p role="alert">{{ explain(`error.${room.shutOut}`) }}</p>
      <div class="flex gap-2">
        <AppButton look="accent" @click="reload">{{ t('room.retry') }}</AppButton>
        <AppButton @click="leave">{{ t('room.leave') }}</AppButton>
      </div>
    </main>

    <div v-else class="flex min-h-0 flex-1 max-md:flex-col">
      <aside class="flex shrink-0 flex-col max-md:border-b max-md:[@media(max-height:480px)]:hidden md:w-72 md:border-r" :aria-label="t('room.members')">
        <h2 class="px-4 pt-3 text-xs font-semibold text-muted max-md:sr-only">{{ t('room.members') }}</h2>
        <TransitionGroup tag="ul" move-class="duration-300" class="flex gap-2 overflow-auto px-3 py-2 max-md:[scrollbar-width:none] md:flex-1 md:flex-col">
          <MemberCard v-for="member in room.ranking" :key="member.id" :member />
        </TransitionGroup>
        <p class="m-3 rounded-2xl bg-sunken px-3.5 py-2.5 text-[13px] text-muted max-md:hidden">{{ t('rules') }}</p>
      </aside>

      <main class="relative flex min-h-0 min-w-0 flex-1 flex-col">
        <div role="status" class="pointer-events-none absolute inset-x-3 top-2 z-10 grid justify-items-center gap-1 text-sm font-medium *:animate-arrive *:rounded-2xl *:px-4 *:py-1.5 *:shadow-md">
          <p v-if="!room.online" class="bg-warn-soft text-warn">{{ t(room.me || room.status === 'reconnecting' ? 'room.reconnecting' : 'room.connecting') }}</p>
          <p v-if="room.notice" :key="room.notice.name" class="bg-ink text-page">{{ explain(room.notice.key, room.notice.name) }}</p>
        </div>
        <FollowList v-model:following="room.following" class="flex-1" :items="room.messages" :key-of="(message) => message.sequenceId" :label="t('room.messages')">
          <template #header>
            <div class="grid h-14 place-items-center px-4 text-center text-xs text-muted">
              <AppButton v-if="room.hasOlder" small :disabled="!room.online" @click="room.loadOlder">{{ t('room.older') }}</AppButton>
              <p v-else>{{ t('rules') }}</p>
            </div>
            <div v-if="!last" class="grid justify-items-center gap-1 px-8 pt-[12vh] text-center">
              <span class="animate-spar text-6xl" aria-hidden="true">🦞</span>
              <p class="mt-3 text-lg font-bold">{{ t('room.emptyTitle') }}</p>
              <p class="text-sm text-balance text-muted">{{ t('room.empty') }}</p>
            </div>
          </template>
          <template #default="{ item }"><MessageRow :message="item" /></template>
          <template #footer>
            <p v-for="chat in room.online ? [] : room.unconfirmed" :key="chat.clientId" class="mx-auto max-w-3xl px-4 py-1 text-right text-sm wrap-anywhere text-muted">
              {{ chat.text }} · {{ t('room.sending') }}
            </p>
          </template>
        </FollowList>
        <p class="sr-only" aria-live="polite">{{ last && `${last.name}: ${last.text}` }}</p>
        <RoomControls />
      </main>
    </div>
  </div>
</template>
