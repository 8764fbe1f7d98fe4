<script setup lang="ts">
defineProps<{ value: number; max: number; label: string }>()
</script>

<template>
  <div role="progressbar" :aria-label="label" :aria-valuenow="Math.min(value, max)" :aria-valuemax="max" class="h-1.5 overflow-hidden rounded-full bg-ink/8">
    <div class="h-full rounded-full bg-accent transition-[width]" :style="{ width: value ? `clamp(6px, ${max ? (100 * value) / max : 100}%, 100%)` : 0 }" />
  </div>
</template>
