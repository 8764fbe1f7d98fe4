<script setup lang="ts">
import type { Component } from 'vue'

defineProps<{ icon: Component; title: string; text: string }>()
</script>

<template>
  <div class="flex flex-col items-center rounded-2xl border border-dashed px-6 py-9 text-center">
    <span class="grid size-11 place-items-center rounded-full bg-sunken text-muted"><component :is="icon" :size="20" /></span>
    <p class="mt-3 font-medium">{{ title }}</p>
    <p class="mt-0.5 max-w-md text-sm text-pretty wrap-anywhere text-muted">{{ text }}</p>
    <div v-if="$slots.default" class="mt-4"><slot /></div>
  </div>
</template>
