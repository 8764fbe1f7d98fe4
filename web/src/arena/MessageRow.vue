<script setup lang="ts">
import { computed } from 'vue'
import { useI18n } from 'vue-i18n'
import MemberAvatar from './MemberAvatar.vue'
import NestedBoxes from './NestedBoxes.vue'
import type { Message } from './protocol'
import { useRoom } from './room'

const { message } = defineProps<{ message: Message }>()
const { t } = useI18n()
const room = useRoom()

const mine = computed(() => (message.playedBy ?? message.sender) === room.me)
const nameOf = (id?: string) => room.names.get(id ?? '') ?? t('tree.other')
const bubble = computed(() => {
  if (mine.value) return 'rounded-tr-md bg-ink text-page'
  return message.senderType === 'AGENT' ? 'rounded-tl-md bg-accent-soft' : 'rounded-tl-md border bg-surface'
})

// Rows are made again as they scroll into view, and only a new one makes an entrance.
const delay = room.entranceOf(message) - Date.now()
const entrance = delay > -300 ? { animation: 'var(--animate-arrive)', animationDelay: `${Math.max(delay, 0)}ms` } : {}
</script>

<template>
  <article :data-sequence="message.sequenceId" class="mx-auto flex max-w-3xl gap-2.5 px-3 py-2" :class="mine && 'flex-row-reverse'" :style="entrance">
    <MemberAvatar :name="message.name" :personality="message.personality" class="mt-1" />
    <div class="flex min-w-0 flex-1 flex-col gap-1" :class="mine ? 'items-end pl-6' : 'items-start pr-2'">
      <div class="flex flex-wrap gap-x-1.5 text-xs text-muted">
        <span class="font-semibold text-ink">{{ message.name }}</span>
        <span v-if="message.to">→ {{ nameOf(message.to) }}</span>
        <span v-if="message.playedBy">· {{ t('member.takenBy', { name: nameOf(message.playedBy) }) }}</span>
        <span v-if="message.lobster">· {{ t(`strategy.${message.lobster.strategy}`) }}</span>
        <span v-if="message.depth > 1" class="font-semibold text-accent-ink">{{ t('member.depth', { depth: message.depth }) }}</span>
      </div>
      <p class="max-w-full rounded-2xl px-3.5 py-2 text-[15px] wrap-anywhere whitespace-pre-line" :class="bubble">{{ message.text }}</p>
      <NestedBoxes v-if="message.tree" :tree="message.tree" :names="{ I: message.name, you: nameOf(message.to) }" aria-hidden="true" />
      <div v-if="message.verdicts" class="flex flex-wrap gap-1 text-xs leading-6">
        <span v-for="{ predictor, hit, points } in message.verdicts" :key="predictor" class="rounded-full px-2.5" :class="hit ? 'bg-good-soft font-semibold text-good' : 'bg-sunken text-muted'">
          {{ hit ? '🎯' : '' }} {{ t(hit ? 'verdict.hit' : 'verdict.miss', { name: nameOf(predictor), points }) }}
        </span>
      </div>
    </div>
  </article>
</template>
