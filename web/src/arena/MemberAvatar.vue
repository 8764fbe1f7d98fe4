<script setup lang="ts">
defineProps<{ name: string; personality?: string }>()

const flavours: Record<string, string> = { spicy: '🌶️', garlic: '🧄', sage: '🌿', steamed: '♨️' }
</script>

<template>
  <span
    aria-hidden="true"
    class="relative grid size-9 shrink-0 place-items-center leading-none"
    :class="personality ? 'rounded-xl bg-accent-soft text-xl' : 'rounded-full bg-ink text-sm font-semibold text-page'"
  >
    {{ personality ? '🦞' : [...name][0]?.toUpperCase() }}
    <span v-if="personality" class="absolute -right-1 -bottom-1 text-[13px]">{{ flavours[personality] }}</span>
  </span>
</template>
