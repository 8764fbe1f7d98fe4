<script setup lang="ts">
import { CircleAlert } from 'lucide-vue-next'

defineProps<{ bad?: boolean }>()
</script>

<template>
  <div role="alert" class="flex gap-2.5 rounded-xl px-3.5 py-2.5 text-sm" :class="bad ? 'bg-accent-soft text-accent-ink' : 'bg-warn-soft text-warn'">
    <CircleAlert :size="16" class="mt-1 shrink-0" />
    <div class="min-w-0 flex-1 wrap-anywhere"><slot /></div>
  </div>
</template>
