<script setup lang="ts">
import { Lightbulb, ScrollText, Shrink } from 'lucide-vue-next'
import { computed } from 'vue'
import { written } from '../canvas/canvas'
import CanvasChip from '../canvas/CanvasChip.vue'
import { provideEdition } from '../files'
import MarkdownText from '../markdown/MarkdownText.vue'
import { t } from '../text'
import CalloutBox from '../ui/CalloutBox.vue'
import FoldRow from '../ui/FoldRow.vue'
import ApprovalCard from './ApprovalCard.vue'
import CallRow from './CallRow.vue'
import { useConversation } from './conversation'
import type { Draft } from './draft'
import PlanCard from './PlanCard.vue'
import SaidBubble from './SaidBubble.vue'
import TurnFooter from './TurnFooter.vue'
import { ending, parts, reply, type Turn } from './turns'
import WorkingRow from './WorkingRow.vue'

const ICONS = { reasoning: Lightbulb, instruction: ScrollText, compacted: Shrink }

const props = defineProps<{ turn: Turn; draft?: Draft; retryable: boolean }>()
defineEmits<{ edit: [text: string]; send: [text: string] }>()
const session = useConversation().key
const ended = computed(() => ending(props.turn))
const done = computed(() => parts(props.turn))
const shown = computed(() => (props.draft?.reasoning ? [...done.value, { key: 'thinking', kind: 'reasoning' as const, text: props.draft.reasoning }] : done.value))
const words = computed(() => props.draft?.text || reply(props.turn))
const files = computed(() => written(props.turn))
const waiting = computed(() => done.value.some((part) => (part.kind === 'approval' && !part.decision) || (part.kind === 'call' && !part.result)))
provideEdition(() => ended.value?.seq ?? props.turn.id)
</script>

<template>
  <article class="relative mx-auto max-w-3xl px-5 pb-5 text-[15px]">
    <template v-for="part in shown" :key="part.key">
      <SaidBubble v-if="part.kind === 'said'" :message="part.message" @edit="$emit('edit', $event)" />
      <CallRow v-else-if="part.kind === 'call'" :call="part.call" :started="part.started" :result="part.result" />
      <ApprovalCard v-else-if="part.kind === 'approval'" :approval="part.approval" :decision="part.decision" />
      <PlanCard v-else-if="part.kind === 'plan'" :steps="part.steps" :running="!ended" />
      <MarkdownText v-else-if="part.kind === 'text'" :text="part.text" :session class="my-2" />
      <FoldRow v-else>
        <template #line><component :is="ICONS[part.kind]" :size="14" />{{ t(`turn.${part.kind}`) }}</template>
        <p class="ml-1.5 border-l-2 pl-3.5 text-sm wrap-anywhere whitespace-pre-wrap text-muted">{{ part.text }}</p>
      </FoldRow>
    </template>
    <CalloutBox v-if="ended?.outcome === 'failed'" bad role="note" class="mt-2">{{ words }}</CalloutBox>
    <MarkdownText v-else-if="words" :text="words" :streaming="!ended" :session class="mt-2" />
    <div v-if="files.length" class="mt-3 flex flex-wrap gap-2"><CanvasChip v-for="path in files" :key="path" :path /></div>
    <TurnFooter v-if="ended" :turn :ended :retryable @send="$emit('send', $event)" />
    <WorkingRow v-else-if="!waiting" :draft />
  </article>
</template>
