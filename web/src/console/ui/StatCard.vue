<script setup lang="ts">
import MeterBar from './MeterBar.vue'

defineProps<{ label: string; figure: string; note: string; value?: number; max?: number }>()
</script>

<template>
  <div class="card p-4">
    <p class="hint">{{ label }}</p>
    <p><span class="mr-1.5 text-2xl font-semibold tracking-tight tabular-nums">{{ figure }}</span> <span class="hint">{{ note }}</span></p>
    <MeterBar v-if="max !== undefined" :value="value ?? 0" :max :label class="mt-3" />
    <p v-if="$slots.default" class="hint mt-1"><slot /></p>
  </div>
</template>
