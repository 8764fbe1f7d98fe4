<script setup lang="ts">
/** A model's HTML. The frame has an origin of its own, and a policy that lets it load nothing. */
import { refThrottled } from '@vueuse/core'
import { toRef } from 'vue'

const props = defineProps<{ html: string; title: string }>()
const shown = refThrottled(toRef(props, 'html'), 600)
const filled = new WeakSet<HTMLIFrameElement>()

function fill(event: Event) {
  const frame = event.target as HTMLIFrameElement
  if (!filled.has(frame)) frame.contentWindow!.postMessage(shown.value, '*')
  filled.add(frame)
}
</script>

<template>
  <iframe :key="shown" src="/frame" sandbox="allow-scripts" :title class="block size-full bg-white" @load="fill" />
</template>
