<script setup lang="ts">
import { computedAsync } from '@vueuse/core'
import CopyButton from '../ui/CopyButton.vue'

const MAX_HIGHLIGHTED = 30_000
const props = defineProps<{ source: string; language: string }>()

const marked = computedAsync(async () => {
  const { source, language } = props
  if (!language || source.length > MAX_HIGHLIGHTED) return
  const { default: highlighter } = await import('highlight.js/lib/common')
  return highlighter.getLanguage(language) && highlighter.highlight(source, { language }).value
})
</script>

<template>
  <div class="overflow-hidden rounded-xl border bg-surface">
    <div class="flex items-center justify-between border-b pr-1 pl-3.5 text-xs text-muted"><span>{{ language }}</span><CopyButton :text="source" /></div>
    <!-- eslint-disable-next-line vue/no-v-html -- the highlighter escapes the source, and adds only spans -->
    <pre v-if="marked" tabindex="0" v-html="marked" />
    <pre v-else tabindex="0">{{ source }}</pre>
  </div>
</template>
