<script setup lang="ts">
import type { Component } from 'vue'

defineProps<{ icon: Component; muted?: boolean }>()
</script>

<template>
  <span class="grid size-9 shrink-0 place-items-center self-start rounded-xl" :class="muted ? 'bg-sunken text-muted' : 'bg-accent-soft text-accent-ink'"><component :is="icon" :size="18" /></span>
</template>
