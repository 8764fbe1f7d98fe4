<script setup lang="ts">
import { refDebounced, watchThrottled } from '@vueuse/core'
import { computed, ref } from 'vue'
import { t } from '../text'
import CalloutBox from '../ui/CalloutBox.vue'
import { drawDiagram, pictureOf } from './diagram'

const props = defineProps<{ source: string; streaming?: boolean }>()
const svg = ref('')
const error = ref('')
const settled = refDebounced(computed(() => props.source), 1000) // a half-written diagram is often wrong, and no cause for alarm
const width = computed(() => /viewBox="\S+ \S+ ([\d.]+)/.exec(svg.value)?.[1])

async function draw(source: string) {
  try {
    svg.value = await drawDiagram(source)
    error.value = ''
  } catch (failure) {
    error.value = (failure as Error).message
  }
}

watchThrottled(() => props.source, draw, { throttle: 250, immediate: true })
</script>

<template>
  <div class="space-y-2">
    <template v-if="error && !streaming && settled === source">
      <CalloutBox>{{ t('canvas.badDiagram') }} {{ error }}</CalloutBox>
      <pre class="verbatim">{{ source }}</pre>
    </template>
    <div v-else-if="svg" class="rounded-xl border bg-white p-5"><img :src="pictureOf(svg)" :alt="source" :width class="mx-auto max-h-none!" /></div>
    <div v-else role="status" aria-busy="true" :aria-label="t('app.loading')" class="h-40 animate-pulse rounded-xl bg-sunken" />
  </div>
</template>
