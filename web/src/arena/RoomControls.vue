<script setup lang="ts">
import AppButton from '@shared/AppButton.vue'
import MessageComposer from '@shared/MessageComposer.vue'
import { Crosshair, Plus, Square, Swords, Undo2 } from 'lucide-vue-next'
import { useI18n } from 'vue-i18n'
import { MAX_TEXT } from './protocol'
import { useRoom } from './room'

const { t, tm } = useI18n()
const room = useRoom()
</script>

<template>
  <div class="mx-auto w-full max-w-3xl pb-[max(0.75rem,env(safe-area-inset-bottom))]">
    <div class="flex gap-1.5 overflow-x-auto px-3 py-2 [scrollbar-width:none] md:flex-wrap">
      <AppButton small :look="room.lobsters.length ? 'plain' : 'accent'" :icon="Plus" :disabled="room.adding || !room.online" @click="room.addLobster">{{ t('room.add') }}</AppButton>
      <AppButton v-if="room.lobsters.length > 1" small :look="room.duel ? 'accent' : 'plain'" :icon="room.duel ? Square : Swords" :disabled="!room.online" @click="room.send({ type: room.duel ? 'STOP_DUEL' : 'START_DUEL' })">
        {{ t(room.duel ? 'room.stopDuel' : 'room.startDuel') }}
      </AppButton>
      <AppButton v-for="opening in tm('openings') as string[]" :key="opening" small look="quiet" class="bg-sunken font-normal" @click="room.say(opening)">{{ opening }}</AppButton>
    </div>
    <MessageComposer v-model="room.draft" class="mx-3" :placeholder="t('room.placeholder')" :limit="MAX_TEXT" @send="room.say">
      <template #above>
        <div class="flex flex-wrap gap-1">
          <AppButton v-if="room.seat" small :icon="Undo2" @click="room.send({ type: 'LEAVE_SEAT' })">{{ t('room.playing', { name: room.seat.name }) }}</AppButton>
          <AppButton v-if="room.aim" small :icon="Crosshair" @click="room.target = undefined">{{ t('room.aiming', { name: room.aim.name }) }} ×</AppButton>
        </div>
      </template>
    </MessageComposer>
  </div>
</template>
