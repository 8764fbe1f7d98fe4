<script setup lang="ts">
import { computed, useTemplateRef, watch } from 'vue'
import { slides } from './deck'
import SlidePage from './SlidePage.vue'

const props = defineProps<{ source: string; streaming: boolean; session: string; folder: string }>()
const deck = computed(() => slides(props.source))
const list = useTemplateRef('list')

watch(
  () => deck.value.length,
  () => props.streaming && list.value?.lastElementChild?.scrollIntoView({ block: 'nearest' }),
  { flush: 'post' },
)
</script>

<template>
  <ol ref="list" class="min-h-full space-y-5 bg-sunken p-4 sm:p-6">
    <li v-for="(slide, at) in deck" :key="at" class="mx-auto max-w-4xl scroll-my-6">
      <SlidePage :slide :number="at + 1" :streaming="streaming && at === deck.length - 1" :session :folder />
      <p v-if="slide.notes" class="hint mt-1.5 px-1 whitespace-pre-wrap">{{ slide.notes }}</p>
    </li>
  </ol>
</template>
