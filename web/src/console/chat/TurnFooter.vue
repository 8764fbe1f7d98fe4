<script setup lang="ts">
import AppButton from '@shared/AppButton.vue'
import { Brain, Braces, ReceiptText, RotateCw, Undo2 } from 'lucide-vue-next'
import { computed, defineAsyncComponent, ref } from 'vue'
import type { Shapes } from '../api'
import { count, money } from '../format'
import { t } from '../text'
import CopyButton from '../ui/CopyButton.vue'
import StatusBadge from '../ui/StatusBadge.vue'
import CallMark from './CallMark.vue'
import { all, type Turn } from './turns'

const RequestDialog = defineAsyncComponent(() => import('./RequestDialog.vue'))
const UndoDialog = defineAsyncComponent(() => import('./UndoDialog.vue'))

const { turn, ended } = defineProps<{ turn: Turn; ended: Shapes['TurnEnded']; retryable: boolean }>()
defineEmits<{ send: [text: string] }>()
const open = ref<'receipt' | 'memories' | 'undo' | 'request'>()
const toggle = (name: typeof open.value) => (open.value = open.value === name ? undefined : name)

const model = computed(() => all(turn, 'assistant').findLast((step) => step.model)?.model)
const memories = computed(() => all(turn, 'user').flatMap((said) => said.briefing.memory?.split('\n').slice(1) ?? [])) // the first line is for the model
const changed = computed(() => ended.receipt.some((line) => ['write', 'delete', 'execute'].includes(line.effect) && !['refused', 'skipped'].includes(line.status)))
const cost = computed(() => {
  const { input = 0, output = 0, usd } = ended.usage ?? {}
  return [t('turn.tokens', { n: count(input + output) }), ...(usd ? [money(usd)] : [])].join(' · ')
})
</script>

<template>
  <div v-if="model || ended.outcome !== 'answered'" class="mt-1.5 -ml-2 flex flex-wrap items-center">
    <StatusBadge v-if="ended.outcome === 'stopped'" class="mr-1 ml-2">{{ t('turn.stopped') }}</StatusBadge>
    <CopyButton v-if="ended.reply" :text="ended.reply" />
    <AppButton v-if="retryable" look="quiet" small :icon="RotateCw" :label="t('app.retry')" @click="$emit('send', '/retry')" />
    <AppButton v-if="model" look="quiet" small :icon="Braces" :label="t('request.title')" @click="toggle('request')" />
    <AppButton v-if="ended.receipt.length" look="quiet" small :icon="ReceiptText" class="px-2!" :aria-expanded="open === 'receipt'" @click="toggle('receipt')">{{ t('turn.receipt') }}</AppButton>
    <AppButton v-if="memories.length" look="quiet" small :icon="Brain" class="px-2!" :aria-expanded="open === 'memories'" @click="toggle('memories')">{{ t('turn.recalled') }}</AppButton>
    <AppButton v-if="changed" look="quiet" small :icon="Undo2" class="px-2!" @click="toggle('undo')">{{ t('undo.button') }}</AppButton>
    <span v-if="model" :title="model" class="ml-2 text-xs text-muted tabular-nums">{{ cost }}</span>
  </div>
  <div v-if="open === 'receipt'" class="card mt-1 px-4 py-3 text-[13px]">
    <p v-for="(line, at) in ended.receipt" :key="at" class="flex items-center gap-2 py-0.5">
      <CallMark :status="line.status" /><span class="font-medium">{{ line.tool }}</span><span class="wrap-anywhere text-muted">{{ line.summary }}</span>
    </p>
    <p class="mt-2 border-t pt-2 text-xs text-muted">{{ t('turn.receiptNote') }}</p>
  </div>
  <ul v-if="open === 'memories'" class="card mt-1 space-y-1 px-4 py-3 text-[13px] wrap-anywhere">
    <li v-for="line in memories" :key="line">{{ line }}</li>
  </ul>
  <UndoDialog v-if="open === 'undo'" :turn="turn.id" :session="ended.session" @undo="$emit('send', `/undo ${turn.id}`)" @close="open = undefined" />
  <RequestDialog v-if="open === 'request'" :session="ended.session" :before="ended.seq" @close="open = undefined" />
</template>
