<script setup lang="ts">
import { computed } from 'vue'
import type { Shapes } from '../api'
import { provideEdition } from '../files'
import { seconds } from '../format'
import { t } from '../text'
import FoldRow from '../ui/FoldRow.vue'
import CallMark from './CallMark.vue'
import FileChip from './FileChip.vue'

const props = defineProps<{ call: Shapes['ToolCall']; started?: Shapes['ToolStarted']; result?: Shapes['ToolResult'] }>()
const known = computed(() => props.result ?? props.started)
const status = computed(() => props.result?.status ?? (props.started ? 'running' : 'waiting'))
provideEdition(() => props.result?.seq)
</script>

<template>
  <FoldRow>
    <template #line>
      <CallMark :status />
      <span class="shrink-0 font-medium text-ink">{{ known?.tool ?? call.name }}</span>
      <span v-if="known?.summary" class="truncate">{{ known.summary }}</span>
      <span v-if="result" class="shrink-0 text-xs tabular-nums">{{ result.status === 'ok' ? seconds(result.seconds) : t(`call.${result.status}`) }}</span>
    </template>
    <pre tabindex="0" class="verbatim max-h-40 overflow-y-auto">{{ call.arguments }}</pre>
    <pre v-if="result?.text" tabindex="0" class="verbatim max-h-72 overflow-y-auto">{{ result.text }}</pre>
  </FoldRow>
  <div v-if="result?.attachments.length" class="my-2 flex flex-wrap gap-2">
    <FileChip v-for="file in result.attachments" :key="file.path" :file :session="result.session" />
  </div>
</template>
