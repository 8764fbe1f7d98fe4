<script setup lang="ts">
import MenuButton from '../shell/MenuButton.vue'

defineProps<{ title: string; about: string }>()
</script>

<template>
  <div tabindex="0" class="relative min-h-0 flex-1 overflow-y-auto -outline-offset-2">
    <div class="mx-auto max-w-5xl px-4 pt-3 pb-16 sm:px-8 lg:pt-10">
      <header class="mb-6">
        <div class="flex items-center gap-2">
          <MenuButton class="-ml-2" />
          <h1 class="mr-auto text-xl font-semibold tracking-tight lg:text-2xl">{{ title }}</h1>
          <slot name="actions" />
        </div>
        <p class="mt-1 text-sm text-muted">{{ about }}</p>
      </header>
      <div><slot /></div>
    </div>
  </div>
</template>
