<script setup lang="ts">
defineProps<{ label: string; hint?: string }>()
</script>

<template>
  <label class="block">
    <span class="mb-1 block text-sm font-medium">{{ label }}</span>
    <slot />
    <span v-if="hint" class="hint mt-1 block">{{ hint }}</span>
  </label>
</template>
