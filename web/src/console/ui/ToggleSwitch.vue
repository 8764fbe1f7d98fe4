<script setup lang="ts">
defineProps<{ on: boolean; label: string }>()
defineEmits<{ flip: [on: boolean] }>()
</script>

<template>
  <button type="button" role="switch" :aria-checked="on" :aria-label="label" class="h-6 w-10 shrink-0 rounded-full bg-ink/25 p-0.5 transition aria-checked:bg-accent" @click="$emit('flip', !on)">
    <span class="block size-5 rounded-full bg-white shadow-sm transition" :class="on && 'translate-x-4'" />
  </button>
</template>
