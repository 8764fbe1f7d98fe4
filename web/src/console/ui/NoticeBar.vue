<script setup lang="ts">
import { CircleAlert, CircleCheck } from 'lucide-vue-next'
import { useTemplateRef, watch } from 'vue'
import { notice } from '../notices'

// As a popover it lies above an open dialog too.
const bar = useTemplateRef('bar')
watch(notice, (shown) => [false, !!shown].forEach((open) => bar.value?.togglePopover(open)), { flush: 'post' })
</script>

<template>
  <div role="status" class="sr-only">{{ notice?.text }}</div>
  <div ref="bar" popover="manual" aria-hidden="true" class="mx-auto mt-4 max-w-[min(32rem,92vw)] animate-rise items-start gap-2.5 rounded-2xl border bg-surface px-4 py-2.5 text-sm wrap-anywhere text-ink shadow-lg open:flex">
    <CircleAlert v-if="notice?.tone === 'bad'" :size="17" class="mt-0.75 shrink-0 text-accent-ink" />
    <CircleCheck v-else :size="17" class="mt-0.75 shrink-0 text-good" />
    {{ notice?.text }}
  </div>
</template>
