<script setup lang="ts">
import AppButton from '@shared/AppButton.vue'
import { Gamepad2, Undo2, X } from 'lucide-vue-next'
import { computed } from 'vue'
import { useI18n } from 'vue-i18n'
import MemberAvatar from './MemberAvatar.vue'
import type { Member } from './protocol'
import { useRoom } from './room'

const BOILING_DEPTH = 7

const { member } = defineProps<{ member: Member }>()
const { t } = useI18n()
const room = useRoom()

const mine = computed(() => [member.id, member.takenBy].includes(room.me))
const aimed = computed(() => room.aim?.id === member.id)
const heat = computed(() => Math.min((member.lobster?.depth ?? 0) / BOILING_DEPTH, 1))
const doing = computed(() => {
  if (member.takenBy) return t('member.takenBy', { name: room.names.get(member.takenBy) })
  if (member.lobster) return t(`strategy.${member.lobster.strategy ?? 'none'}`)
  return t(mine.value ? 'member.me' : 'member.person')
})
</script>

<template>
  <li class="flex shrink-0 flex-col justify-center rounded-2xl border bg-surface px-2.5 py-2 transition" :class="[aimed && 'border-accent', member.lobster && 'max-md:-order-1 max-md:w-40']">
    <button
      class="flex w-full items-center gap-2.5 rounded-lg text-left leading-snug"
      :title="mine ? undefined : t('member.aim', { name: member.name })"
      :aria-pressed="aimed"
      :disabled="mine"
      @click="room.target = aimed ? undefined : member.id"
    >
      <MemberAvatar :name="member.name" :personality="member.personality" />
      <span class="min-w-0 flex-1 max-md:max-w-24">
        <span class="block truncate text-sm font-semibold">{{ member.name }}</span>
        <span class="block truncate text-xs text-muted">{{ doing }}</span>
      </span>
      <span :key="member.score" data-score class="animate-arrive text-lg font-bold tabular-nums">{{ member.score }}</span>
    </button>
    <div v-if="member.lobster" class="mt-1 -mr-1.5 -mb-1.5 flex items-center">
      <div
        role="meter"
        :aria-label="t('member.depth', { depth: member.lobster.depth })"
        :aria-valuenow="member.lobster.depth"
        aria-valuemax="32"
        class="h-1.5 flex-1 overflow-hidden rounded-full bg-sunken"
      >
        <div class="h-full rounded-full transition-all duration-500" :style="{ width: `${heat * 100}%`, backgroundColor: `hsl(${55 - heat * 55} 85% 50%)` }" />
      </div>
      <span class="w-6 text-center text-xs text-muted tabular-nums">{{ member.lobster.depth }}</span>
      <AppButton v-if="mine" look="quiet" small :icon="Undo2" :label="t('member.giveBack')" @click="room.send({ type: 'LEAVE_SEAT' })" />
      <template v-else>
        <AppButton look="quiet" small :icon="Gamepad2" :label="t('member.take', { name: member.name })" :disabled="!!member.takenBy" @click="room.send({ type: 'TAKE_SEAT', agentId: member.id })" />
        <AppButton look="quiet" small :icon="X" :label="t('member.remove', { name: member.name })" :disabled="!!member.takenBy" @click="room.send({ type: 'REMOVE_AGENT', agentId: member.id })" />
      </template>
    </div>
  </li>
</template>
