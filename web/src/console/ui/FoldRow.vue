<script setup lang="ts">
/** One quiet line that opens. What is inside is not drawn until then. */
import { ChevronRight } from 'lucide-vue-next'
import { ref } from 'vue'

const open = ref(false)
</script>

<template>
  <div>
    <button type="button" :aria-expanded="open" class="flex min-h-7 max-w-full items-center gap-2 rounded-md text-left text-[13px] text-muted transition hover:text-ink" @click="open = !open">
      <slot name="line" />
      <ChevronRight :size="14" class="shrink-0 transition" :class="open && 'rotate-90'" />
    </button>
    <div v-if="open" class="mt-1 mb-2 space-y-2"><slot /></div>
  </div>
</template>
