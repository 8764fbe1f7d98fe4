<script setup lang="ts">
/** The browser's own menu, under a label that is only as wide as what is chosen. */
import { ChevronDown } from 'lucide-vue-next'
import type { Component } from 'vue'

const props = defineProps<{ icon: Component; label: string; value: string; options: (readonly [value: string, name: string])[] }>()
const emit = defineEmits<{ pick: [value: string] }>()

function changed(event: Event) {
  const select = event.target as HTMLSelectElement
  emit('pick', select.value)
  select.value = props.value // it changes when the gateway has agreed
}
</script>

<template>
  <span class="relative flex h-8 min-w-0 items-center gap-1.5 rounded-full px-2.5 text-[13px] text-muted outline-accent-ink transition hover:bg-sunken has-focus-visible:outline-2">
    <component :is="icon" :size="14" class="shrink-0" />
    <span class="truncate" aria-hidden="true">{{ options.find(([one]) => one === value)?.[1] }}</span>
    <ChevronDown :size="13" class="shrink-0" />
    <select :value :aria-label="label" class="absolute inset-0 w-full cursor-pointer bg-surface text-base text-ink opacity-0 sm:text-sm" @change="changed">
      <option v-for="[one, name] in options" :key="one" :value="one">{{ name }}</option>
    </select>
  </span>
</template>
