<script setup lang="ts">
import AppButton from '@shared/AppButton.vue'
import ComfortToggles from '@shared/ComfortToggles.vue'
import { randomId } from '@shared/id'
import TextField from '@shared/TextField.vue'
import { ref } from 'vue'
import { useI18n } from 'vue-i18n'
import NestedBoxes from './NestedBoxes.vue'
import { enter, nickname, roomName } from './place'
import type { Prediction } from './protocol'

const { t } = useI18n()
const name = ref(nickname.value)
const room = ref(roomName)
const example: Prediction = { who: 'I', that: { who: 'you', that: { who: 'I', that: { who: 'you', act: 'laugh' } } } }

function play() {
  nickname.value = name.value.trim() || t('lobby.nicknameHint')
  enter(room.value.trim() || randomId(8))
}
</script>

<template>
  <div class="flex min-h-dvh flex-col bg-radial-[at_50%_0%] from-accent-soft to-page to-70%">
    <header class="flex items-center gap-1 px-4 py-3">
      <span class="mr-auto text-sm font-semibold">{{ t('title') }}</span>
      <ComfortToggles />
    </header>
    <main class="m-auto w-full max-w-md px-5 pb-12 text-center">
      <div class="flex items-center justify-center gap-3 text-7xl" aria-hidden="true">
        <span class="rotate-55 animate-spar">🦞</span>
        <span class="text-3xl">💥</span>
        <span class="-rotate-55 animate-spar [animation-delay:-1.2s]">🦞</span>
      </div>
      <h1 class="mt-6 text-[32px] leading-tight font-extrabold tracking-tight text-balance sm:text-4xl">{{ t('slogan') }}</h1>
      <p class="mt-3 text-balance text-muted">{{ t('rules') }}</p>
      <NestedBoxes :tree="example" :names="{ I: t('lobby.lobster'), you: t('lobby.you') }" class="mt-5 text-left" />
      <form class="mt-7 grid gap-3 rounded-3xl border bg-surface p-5 shadow-sm" @submit.prevent="play">
        <p v-if="roomName" class="font-semibold wrap-anywhere">{{ t('lobby.invited', { room: roomName }) }}</p>
        <TextField v-model="name" :label="t('lobby.nickname')" :placeholder="t('lobby.nicknameHint')" maxlength="24" autocomplete="nickname" />
        <TextField v-if="!roomName" v-model="room" :label="t('lobby.room')" :placeholder="t('lobby.roomHint')" maxlength="64" autocapitalize="off" />
        <AppButton type="submit" look="accent" class="mt-2 h-12 text-base!">{{ t(room.trim() ? 'lobby.join' : 'lobby.create') }}</AppButton>
      </form>
    </main>
  </div>
</template>
